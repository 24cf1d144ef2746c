# A node with CPUs free in one NUMA zone and a GPU free in the other, and a pod that needs both.
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: topology.node.k8s.io/v1alpha2
kind: NodeResourceTopology
metadata: {name: gpu-1}
attributes:
  - {name: topologyManagerPolicy, value: single-numa-node}
  - {name: topologyManagerScope, value: container}
zones:
  - name: node-0
    type: Node
    resources:
      - {name: cpu, capacity: "8", allocatable: "8", available: "3"}
      - {name: nvidia.com/gpu, capacity: "2", allocatable: "2", available: "2"}
  - name: node-1
    type: Node
    resources:
      - {name: cpu, capacity: "8", allocatable: "8", available: "8"}
      - {name: nvidia.com/gpu, capacity: "2", allocatable: "2", available: "0"}
---
apiVersion: v1
kind: Pod
metadata: {name: train}
spec:
  schedulerName: berth
  containers:
    - name: main
      image: example.com/train
      resources:
        limits: {cpu: "4", memory: 8Gi, nvidia.com/gpu: 1}
