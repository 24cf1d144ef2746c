# All that plan, why, doctor, dump and dependents read. Bind it with a ClusterRoleBinding, or with a
# RoleBinding for one namespace. It has no right to Secrets, and none to write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-reader}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumeclaims, persistentvolumes, limitranges,
                events, configmaps, services, resourcequotas]
    verbs: [list]
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets, controllerrevisions]
    verbs: [list]
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list]
  # Other projects' objects, where they are installed.
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list]}
  - {apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [list]}
  - {apiGroups: [amd.com], resources: [deviceconfigs], verbs: [list]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues], verbs: [list]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups, elasticquotas], verbs: [list]}
  - {apiGroups: [scheduling.run.ai], resources: [podgroups], verbs: [list]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads, localqueues, clusterqueues], verbs: [list]}
