{{- if .Values.operator.enabled -}}
{{- $namespace := quote .Release.Namespace -}}
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-operator, namespace: {{ $namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-operator}
rules:
  - {apiGroups: [berth.dev], resources: [gpufleets], verbs: [list, watch, patch]}
  - {apiGroups: [berth.dev], resources: [gpufleets/status], verbs: [patch]}
  - {apiGroups: [berth.dev], resources: [gpufleets/finalizers], verbs: [update]}
  # Closing a node while its agent is replaced, and cleaning it when the agent has left.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [list, watch]
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- if .Values.deviceConfigs.enabled }}
  - {apiGroups: [amd.com], resources: [deviceconfigs], verbs: [list, watch, patch]}
  - {apiGroups: [amd.com], resources: [deviceconfigs/status], verbs: [patch]}
  - {apiGroups: [amd.com], resources: [deviceconfigs/finalizers], verbs: [update]}
  # Whether AMD's controller still runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gpu.amd.com]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: {{ $namespace }}}]
{{- range include "berth.agentNamespaces" . | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-operator, namespace: {{ quote . }}}
rules:
  - {apiGroups: [apps], resources: [daemonsets], verbs: [create, patch, update, delete]}
  - {apiGroups: [""], resources: [services], verbs: [create, patch, update, delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  {{- if eq . $.Release.Namespace }}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-operator]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-operator, namespace: {{ quote . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: {{ $namespace }}}]
{{- end }}
---
# With no spec, so that an upgrade leaves its holder alone.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: berth-operator, namespace: {{ $namespace }}}
{{- end }}
