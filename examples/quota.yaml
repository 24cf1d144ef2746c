# A card with room for the pod, in a namespace whose quota has none.
apiVersion: v1
kind: Node
metadata:
  name: l4-1
  annotations:
    berth.dev/inventory: |
      [{"uuid": "GPU-0", "index": 0, "vendor": "nvidia", "model": "NVIDIA L4", "memoryMiB": 23034, "slots": 10}]
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "10"}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: gpus, namespace: team}
spec:
  hard: {limits.nvidia.com/gpumem: 8000}
---
apiVersion: v1
kind: Pod
metadata: {name: train, namespace: team}
spec:
  schedulerName: berth
  containers:
    - name: main
      image: example.com/train
      resources:
        limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 12000}
