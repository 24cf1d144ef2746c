{{- if .Values.operator.enabled -}}
{{- $namespaces := include "berth.agentNamespaces" . | fromJsonArray -}}
{{- range $namespaces -}}
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-agent, namespace: {{ quote . }}}
---
{{ end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-agent}
rules:
  # Labels, annotations and the start-up taint; the condition.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  {{- if .Values.deviceConfigs.enabled }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, update]} # AMD's own labeller
  {{- end }}
  # The records of its node's pods, and the eviction of one that cannot have its cards.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- if dig "topology" "enabled" false .Values.fleet }}
  - apiGroups: [topology.node.k8s.io]
    resources: [noderesourcetopologies]
    verbs: [list, watch, create, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects:
  {{- range $namespaces }}
  - {kind: ServiceAccount, name: berth-agent, namespace: {{ quote . }}}
  {{- end }}
{{- end }}
