{{- with (.Values.monitoring).serviceMonitor }}
{{- if .enabled }}
{{- $namespace := quote $.Release.Namespace }}
{{- $hasOperator := eq $.Values.operator.enabled true }}
{{- $names := ternary (list "berth-scheduler" "berth-operator") (list "berth-scheduler") $hasOperator }}
{{- /* A series' own namespace and pod are those of a card's holder, and must win over the target's. */}}
{{- $endpoint := dict "port" "metrics" "honorLabels" true }}
{{- with .interval }}{{ $_ := set $endpoint "interval" . }}{{ end }}
{{- include "berth.needsPrometheusOperator" (list $ "ServiceMonitor" "serviceMonitor") }}
{{- range $names }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ . }}
  namespace: {{ $namespace }}
  labels: {app.kubernetes.io/name: {{ . }}}
spec:
  # Every replica is scraped: any may be the leader, and an unready one says why.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: {{ . }}}
  ports: [{name: metrics, port: {{ eq . "berth-scheduler" | ternary 9395 9402 }}, targetPort: metrics}]
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: berth, namespace: {{ $namespace }}, labels: {{ toJson .labels }}}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: {{ toJson $names }}}]
  endpoints: [{{ toJson $endpoint }}]
{{- if $hasOperator }}
{{- include "berth.needsPrometheusOperator" (list $ "PodMonitor" "serviceMonitor") }}
---
# Not through a fleet's Service, which leads only to exporters, and whose Endpoints stop at 1,000.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: berth-agent, namespace: {{ $namespace }}, labels: {{ toJson .labels }}}
spec:
  jobLabel: app.kubernetes.io/name
  namespaceSelector: {matchNames: {{ include "berth.agentNamespaces" $ }}}
  selector: {matchLabels: {app.kubernetes.io/name: berth-agent}}
  podMetricsEndpoints: [{{ toJson $endpoint }}]
{{- end }}
{{- end }}
{{- end }}
