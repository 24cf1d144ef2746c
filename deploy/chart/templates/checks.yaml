{{- /* Makes nothing. Refuses what would otherwise fail later, and out of sight. */ -}}
{{- $namespace := .Release.Namespace }}

{{- if and .Values.deviceConfigs.enabled (not .Values.operator.enabled) }}
{{- fail "deviceConfigs.enabled needs operator.enabled" }}
{{- end }}

{{- if and .Values.operator.enabled .Values.fleet.enabled }}
{{- $label := "pod-security.kubernetes.io/enforce" }}
{{- $level := lookup "v1" "Namespace" "" $namespace | dig "metadata" "labels" $label "privileged" }}
{{- if ne $level "privileged" }}
{{- fail (printf "the agents are privileged, and the namespace enforces %s. Run: kubectl label --overwrite namespace %s %s=privileged" $level $namespace $label) }}
{{- end }}
{{- end }}

{{- if and (not .Values.operator.enabled) (lookup "apps/v1" "Deployment" $namespace "berth-operator") }}
{{- if (lookup "berth.dev/v1alpha1" "GPUFleet" "" "").items }}
{{- fail "only the operator can clean up after a GPUFleet. Upgrade with fleet.enabled=false first, and delete any other fleet" }}
{{- end }}
{{- end }}
