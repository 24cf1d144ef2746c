# berth agent on every node. Set the image: one that has `berth` as its entry point.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-agent, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-agent}
rules:
  # Labels, annotations and the start-up taint; the condition.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # The records of its node's pods, and the eviction of one that cannot have its cards.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects: [{kind: ServiceAccount, name: berth-agent, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: berth-agent, namespace: kube-system}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: berth-agent}}
  template:
    metadata: {labels: {app.kubernetes.io/name: berth-agent}}
    spec:
      serviceAccountName: berth-agent
      priorityClassName: system-node-critical
      hostPID: true # the driver shows only the processes that the agent can see
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: agent
          image: berth
          args: [agent, --host-root=/host]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          ports: [{name: metrics, containerPort: 9400}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5}
          resources: {requests: {cpu: 10m, memory: 64Mi}}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: host, mountPath: /host, mountPropagation: HostToContainer}
            # NVML opens /dev/nvidia*, which may appear after the pod has started.
            - {name: dev, mountPath: /dev}
          terminationMessagePath: /tmp/termination-log
      volumes:
        - {name: host, hostPath: {path: /}}
        - {name: dev, hostPath: {path: /dev}}
