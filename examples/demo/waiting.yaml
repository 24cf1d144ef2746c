# Two replicas, each with 6000 MiB and a quarter of a card's cores.
apiVersion: apps/v1
kind: Deployment
metadata: {name: embeddings, namespace: serving}
spec:
  replicas: 2
  selector: {matchLabels: {app: embeddings}}
  template:
    metadata: {labels: {app: embeddings}}
    spec:
      schedulerName: berth
      nodeSelector: {pool: l4}
      containers:
        - name: main
          resources:
            limits: {cpu: 2, nvidia.com/gpu: 1, nvidia.com/gpumem: 6000, nvidia.com/gpucores: 25}
---
# A quarter of an AMD card.
apiVersion: v1
kind: Pod
metadata: {name: profiler, namespace: notebooks, creationTimestamp: "2026-03-09T14:21:55Z"}
spec:
  schedulerName: berth
  containers:
    - name: main
      resources:
        limits: {cpu: 2, amd.com/gpu: 1, amd.com/gpumem-percentage: 25, amd.com/gpucores: 25}
---
# Three A100s are free together only on a node that has no CPU left.
apiVersion: v1
kind: Pod
metadata:
  name: finetune
  namespace: language
  resourceVersion: "1"
  creationTimestamp: "2026-03-09T13:35:00Z"
spec:
  schedulerName: berth
  nodeSelector: {pool: a100}
  containers: [{name: main, resources: {limits: {cpu: 12, nvidia.com/gpu: 3}}}]
---
# No pool has this name.
apiVersion: v1
kind: Pod
metadata:
  name: segment
  namespace: vision
  resourceVersion: "1"
  creationTimestamp: "2026-03-09T11:08:00Z"
spec:
  schedulerName: berth
  nodeSelector: {pool: mi300x}
  containers: [{name: main, resources: {limits: {cpu: 8, amd.com/gpu: 1}}}]
