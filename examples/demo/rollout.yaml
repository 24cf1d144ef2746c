# A Deployment part way through a rollout: two old pods, a new one, and a second new one to place.
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat, namespace: serving, creationTimestamp: "2026-03-02T09:30:00Z"}
spec:
  replicas: 3
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      schedulerName: berth
      nodeSelector: {pool: a100}
      containers: [{name: main, resources: {limits: {cpu: 8, nvidia.com/gpu: 1}}}]
status: {observedGeneration: 2, replicas: 4, updatedReplicas: 2, readyReplicas: 3, availableReplicas: 3}
---
apiVersion: apps/v1
kind: ReplicaSetList
items:
  - metadata:
      <<: &owned
        namespace: serving
        ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: chat, controller: true}]
      name: chat-6f7c9
    spec: {replicas: 2}
    status: {replicas: 2, readyReplicas: 2}
  - metadata: {<<: *owned, name: chat-85d4b}
    spec: {replicas: 2}
    status: {replicas: 2, readyReplicas: 1}
---
apiVersion: v1
kind: PodList
items:
  - metadata:
      <<: &old
        namespace: serving
        creationTimestamp: "2026-03-02T09:30:00Z"
        labels: {app: chat, pod-template-hash: 6f7c9}
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: chat-6f7c9, controller: true}]
      name: chat-6f7c9-b2xkq
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "a100-2.0"}]'}
    spec:
      <<: &spec
        schedulerName: berth
        nodeSelector: {pool: a100}
        containers: [{name: main, resources: {limits: {cpu: 8, nvidia.com/gpu: 1}}}]
      nodeName: a100-2
  - metadata:
      <<: *old
      name: chat-6f7c9-m8wzt
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "a100-2.1"}]'}
    spec: {<<: *spec, nodeName: a100-2}
  - metadata:
      <<: &new
        namespace: serving
        creationTimestamp: "2026-03-09T14:20:00Z"
        labels: {app: chat, pod-template-hash: 85d4b}
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: chat-85d4b, controller: true}]
      name: chat-85d4b-h5rnc
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "a100-3.0"}]'}
    spec: {<<: *spec, nodeName: a100-3}
  - metadata: {<<: *new, name: chat-85d4b-t7vjp, creationTimestamp: "2026-03-09T14:22:00Z"}
    spec: *spec
