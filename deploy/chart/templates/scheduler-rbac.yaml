{{- $namespace := quote .Release.Namespace -}}
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-scheduler, namespace: {{ $namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-scheduler}
rules:
  # Without these nothing is bound.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  # Conditions and events.
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  # Pod affinity that selects namespaces by label.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  # Quotas on GPU memory and cores.
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
  # Volumes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch, patch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  # NUMA alignment.
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
  # Dynamic resource allocation. From Kubernetes 1.36, allocating takes the right to `binding` too.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch, update]
  # Preemption.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # Queues.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-config, yunikorn-configs]
    verbs: [list, watch]
  # Gangs.
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch, patch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-scheduler}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: {{ $namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-scheduler, namespace: {{ $namespace }}}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-scheduler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-scheduler, namespace: {{ $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-scheduler}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: {{ $namespace }}}]
---
# Made here because the right to create one cannot be held to a name. It has no spec, so that an
# upgrade leaves its holder alone.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: berth-scheduler, namespace: {{ $namespace }}}
