{{- define "berth.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Where agents run, as a JSON list. */}}
{{- define "berth.agentNamespaces" -}}
{{- $others := ternary .Values.deviceConfigs.namespaces list (eq .Values.deviceConfigs.enabled true) }}
{{- prepend $others .Release.Namespace | uniq | toJson }}
{{- end }}

{{/* The agents' user names, as a list that is both JSON and CEL. */}}
{{- define "berth.agentUsers" -}}
{{- $users := list }}
{{- range include "berth.agentNamespaces" . | fromJsonArray }}
{{- $users = append $users (printf "system:serviceaccount:%s:berth-agent" .) }}
{{- end }}
{{- toJson $users }}
{{- end }}

{{/* Where the queues' ConfigMaps count, as a JSON list. */}}
{{- define "berth.configNamespaces" -}}
{{- prepend .Values.queues.configNamespaces .Release.Namespace | uniq | toJson }}
{{- end }}

{{/* What the pods of the scheduler, the operator and the hook have in common. Takes the root, and
the values of one of the first two. */}}
{{- define "berth.podSettings" -}}
{{- $values := (first .).Values -}}
priorityClassName: {{ $values.priorityClassName | default "berth" | quote }}
securityContext:
  runAsNonRoot: true
  {{- /* OpenShift picks the user, from the namespace's range. */}}
  {{- if ne $values.platform "openshift" }}
  runAsUser: 65532
  runAsGroup: 65532
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- with $values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with (last .).nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with (last .).tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "berth.containerSettings" -}}
image: {{ include "berth.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy | quote }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "berth.probes" -}}
livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 5, periodSeconds: 2}
{{- end }}

{{- define "berth.strategy" -}}
# An old pod goes first, so the new one needs no room of its own.
strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
{{- end }}

{{/* Takes the pods' name. */}}
{{- define "berth.spread" -}}
# Never required: on a cluster of one node that would stop a rollout.
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector: {matchLabels: {app.kubernetes.io/name: {{ . }}}}
{{- end }}

{{/* Fails unless the cluster serves a kind. Takes the root, the kind, and the value that wants it. */}}
{{- define "berth.needsPrometheusOperator" -}}
{{- $kind := print "monitoring.coreos.com/v1/" (index . 1) }}
{{- if not ((first .).Capabilities.APIVersions.Has $kind) }}
{{- fail (printf "monitoring.%s.enabled needs the Prometheus Operator's CRD %s. Install that first; with no cluster, pass --api-versions %s" (last .) (index . 1) $kind) }}
{{- end }}
{{- end }}
