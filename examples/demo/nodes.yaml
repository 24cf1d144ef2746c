# An invented cluster. A node with an inventory is scheduled card by card; its allocatable counts
# slots, ten to a card here. Card 7 of h100-2 has failed.
apiVersion: v1
kind: Node
metadata:
  name: a100-1
  labels: {pool: a100}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "a100-1.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-1.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-1.2", "index": 2, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-1.3", "index": 3, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10}]
status: {allocatable: {cpu: 48, memory: 512Gi, pods: 110, nvidia.com/gpu: 40}}
---
apiVersion: v1
kind: Node
metadata:
  name: a100-2
  labels: {pool: a100}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "a100-2.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-2.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-2.2", "index": 2, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-2.3", "index": 3, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10}]
status: {allocatable: {cpu: 48, memory: 512Gi, pods: 110, nvidia.com/gpu: 40}}
---
apiVersion: v1
kind: Node
metadata:
  name: a100-3
  labels: {pool: a100}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "a100-3.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-3.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-3.2", "index": 2, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "a100-3.3", "index": 3, "vendor": "nvidia", "model": "NVIDIA A100", "memoryMiB": 81920, "slots": 10}]
status: {allocatable: {cpu: 48, memory: 512Gi, pods: 110, nvidia.com/gpu: 40}}
---
apiVersion: v1
kind: Node
metadata:
  name: h100-1
  labels: {pool: h100}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "h100-1.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-1.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-1.2", "index": 2, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-1.3", "index": 3, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-1.4", "index": 4, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-1.5", "index": 5, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-1.6", "index": 6, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-1.7", "index": 7, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10}]
status: {allocatable: {cpu: 192, memory: 2Ti, pods: 110, nvidia.com/gpu: 80}}
---
apiVersion: v1
kind: Node
metadata:
  name: h100-2
  labels: {pool: h100}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "h100-2.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-2.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-2.2", "index": 2, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-2.3", "index": 3, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-2.4", "index": 4, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-2.5", "index": 5, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-2.6", "index": 6, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10},
       {"uuid": "h100-2.7", "index": 7, "vendor": "nvidia", "model": "NVIDIA H100", "memoryMiB": 81920, "slots": 10,
        "healthy": false}]
status: {allocatable: {cpu: 192, memory: 2Ti, pods: 110, nvidia.com/gpu: 80}}
---
apiVersion: v1
kind: Node
metadata:
  name: l4-1
  labels: {pool: l4}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "l4-1.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA L4", "memoryMiB": 23034, "slots": 10},
       {"uuid": "l4-1.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA L4", "memoryMiB": 23034, "slots": 10}]
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 20}}
---
apiVersion: v1
kind: Node
metadata:
  name: l4-2
  labels: {pool: l4}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "l4-2.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA L4", "memoryMiB": 23034, "slots": 10},
       {"uuid": "l4-2.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA L4", "memoryMiB": 23034, "slots": 10}]
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 20}}
---
apiVersion: v1
kind: Node
metadata:
  name: l4-3
  labels: {pool: l4}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "l4-3.0", "index": 0, "vendor": "nvidia", "model": "NVIDIA L4", "memoryMiB": 23034, "slots": 10},
       {"uuid": "l4-3.1", "index": 1, "vendor": "nvidia", "model": "NVIDIA L4", "memoryMiB": 23034, "slots": 10}]
status: {allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 20}}
---
apiVersion: v1
kind: Node
metadata:
  name: mi300-1
  labels: {pool: mi300}
  annotations:
    berth.dev/inventory: |
      [{"uuid": "mi300-1.0", "index": 0, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10},
       {"uuid": "mi300-1.1", "index": 1, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10},
       {"uuid": "mi300-1.2", "index": 2, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10},
       {"uuid": "mi300-1.3", "index": 3, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10},
       {"uuid": "mi300-1.4", "index": 4, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10},
       {"uuid": "mi300-1.5", "index": 5, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10},
       {"uuid": "mi300-1.6", "index": 6, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10},
       {"uuid": "mi300-1.7", "index": 7, "vendor": "amd", "model": "AMD MI300X", "memoryMiB": 196608, "slots": 10}]
status: {allocatable: {cpu: 192, memory: 2Ti, pods: 110, amd.com/gpu: 80}}
---
# These two run the vendor's own device plugin: whole cards, by count.
apiVersion: v1
kind: Node
metadata: {name: t4-1, labels: {pool: t4, nvidia.com/gpu.product: Tesla-T4}}
status: {allocatable: {cpu: 48, memory: 192Gi, pods: 110, nvidia.com/gpu: 4}}
---
apiVersion: v1
kind: Node
metadata: {name: t4-2, labels: {pool: t4, nvidia.com/gpu.product: Tesla-T4}}
status: {allocatable: {cpu: 48, memory: 192Gi, pods: 110, nvidia.com/gpu: 4}}
---
apiVersion: v1
kind: Node
metadata: {name: cpu-1}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110}}
