# A Deployment whose one pod holds the only GPU, as saved from a cluster. new.yaml is its next version.
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat, namespace: serving, resourceVersion: "1"}
spec:
  replicas: 1
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      containers: [{name: main, image: example.com/chat:1, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: chat-6f7c9-b2xkq
  namespace: serving
  labels: {app: chat, pod-template-hash: 6f7c9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: chat-6f7c9, controller: true}]
spec:
  nodeName: gpu-1
  containers: [{name: main, image: example.com/chat:1, resources: {limits: {nvidia.com/gpu: 1}}}]
