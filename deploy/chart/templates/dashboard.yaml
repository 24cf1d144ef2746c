{{- with (.Values.monitoring).dashboard }}
{{- if .enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels: {{ toJson .labels }}
  annotations: {{ toJson .annotations }}
data:
  berth.json: | {{- $.Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
