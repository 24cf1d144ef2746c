# An invented cluster. A node with an inventory is scheduled card by card; its allocatable counts
# slots, ten to a card here.
apiVersion: v1
kind: Node
metadata:
  name: a100-1
  labels: {kubernetes.io/hostname: a100-1}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "GPU-a100-0", "index": 0, "vendor": "nvidia", "model": "NVIDIA A100-SXM4-80GB",
        "memoryMiB": 81920, "numa": 0, "slots": 10, "healthy": true},
       {"uuid": "GPU-a100-1", "index": 1, "vendor": "nvidia", "model": "NVIDIA A100-SXM4-80GB",
        "memoryMiB": 81920, "numa": 0, "slots": 10, "healthy": true},
       {"uuid": "GPU-a100-2", "index": 2, "vendor": "nvidia", "model": "NVIDIA A100-SXM4-80GB",
        "memoryMiB": 81920, "numa": 1, "slots": 10, "healthy": true},
       {"uuid": "GPU-a100-3", "index": 3, "vendor": "nvidia", "model": "NVIDIA A100-SXM4-80GB",
        "memoryMiB": 81920, "numa": 1, "slots": 10, "healthy": true}]
status:
  allocatable: {cpu: "96", memory: 768Gi, pods: "110", nvidia.com/gpu: "40"}
---
apiVersion: v1
kind: Node
metadata:
  name: l4-1
  labels: {kubernetes.io/hostname: l4-1}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "GPU-l4-0", "index": 0, "vendor": "nvidia", "model": "NVIDIA L4",
        "memoryMiB": 23034, "numa": 0, "slots": 10, "healthy": true},
       {"uuid": "GPU-l4-1", "index": 1, "vendor": "nvidia", "model": "NVIDIA L4",
        "memoryMiB": 23034, "numa": 0, "slots": 10, "healthy": true}]
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "20"}
---
apiVersion: v1
kind: Node
metadata:
  name: mi300-1
  labels: {kubernetes.io/hostname: mi300-1}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "GPU-mi300-0", "index": 0, "vendor": "amd", "model": "AMD Instinct MI300X",
        "memoryMiB": 196608, "numa": 0, "slots": 10, "healthy": true},
       {"uuid": "GPU-mi300-1", "index": 1, "vendor": "amd", "model": "AMD Instinct MI300X",
        "memoryMiB": 196608, "numa": 0, "slots": 10, "healthy": true}]
status:
  allocatable: {cpu: "96", memory: 768Gi, pods: "110", amd.com/gpu: "20"}
---
# This one runs the vendor's own device plugin: whole cards, by count.
apiVersion: v1
kind: Node
metadata:
  name: t4-1
  labels: {kubernetes.io/hostname: t4-1}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: Node
metadata:
  name: cpu-1
  labels: {kubernetes.io/hostname: cpu-1}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
# Already running, on part of a card.
apiVersion: v1
kind: Pod
metadata:
  name: speech
  namespace: serving
  annotations:
    berth.dev/allocation: |
      [{"container": "main", "uuid": "GPU-l4-0", "memoryMiB": 8000, "cores": 30}]
spec:
  nodeName: l4-1
  containers:
    - name: main
      image: example.com/speech
      resources:
        limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 8000, nvidia.com/gpucores: 30}
