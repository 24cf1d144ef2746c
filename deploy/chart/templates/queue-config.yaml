{{- with .Values.queues.config -}}
apiVersion: v1
kind: ConfigMap
metadata: {name: berth-config, namespace: {{ quote $.Release.Namespace }}}
data:
  queues.yaml: {{ ternary . (toYaml .) (kindIs "string" .) | toJson }}
{{- end }}
