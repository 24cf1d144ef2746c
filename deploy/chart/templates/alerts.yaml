{{- with (.Values.monitoring).rules }}
{{- if .enabled }}
{{- include "berth.needsPrometheusOperator" (list $ "PrometheusRule" "rules") }}
{{- $disabled := .disable | default list }}
{{- if not $.Values.operator.enabled }}{{ $disabled = append $disabled "BerthOperatorDown" }}{{ end }}
{{- $groups := list }}
{{- range ($.Files.Get "monitoring/alerts.yaml" | fromYaml).groups }}
  {{- $rules := list }}
  {{- range .rules }}{{ if not (has .alert $disabled) }}{{ $rules = append $rules . }}{{ end }}{{ end }}
  {{- if $rules }}{{ $groups = append $groups (set . "rules" $rules) }}{{ end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: berth, namespace: {{ quote $.Release.Namespace }}, labels: {{ toJson .labels }}}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
