# Two nodes with one card free each, and a pod that waits for two together.
apiVersion: v1
kind: NodeList
items:
  - metadata: {name: gpu-1}
    status: &room
      allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "2"}
  - metadata: {name: gpu-2}
    status: *room
---
apiVersion: v1
kind: PodList
items:
  - metadata:
      name: chat-6f7c9-b2xkq
      ownerReferences: &chat [{apiVersion: apps/v1, kind: ReplicaSet, name: chat-6f7c9, controller: true}]
    spec:
      nodeName: gpu-1
      containers: &one [{name: main, image: example.com/chat, resources: {limits: {nvidia.com/gpu: 1}}}]
  - metadata: {name: chat-6f7c9-m8wzt, ownerReferences: *chat}
    spec: {nodeName: gpu-2, containers: *one}
  - metadata: {name: train}
    spec:
      containers: [{name: main, image: example.com/train, resources: {limits: {nvidia.com/gpu: 2}}}]
