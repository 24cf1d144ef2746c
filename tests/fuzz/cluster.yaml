# Where the target `tenant` puts its input.
- kind: Node
  metadata:
    name: shared
    labels: {host: shared, zone: a, rank: "1"}
    annotations:
      berth.dev/inventory: >-
        [{"uuid": "A", "index": 0, "vendor": "nvidia", "model": "A100", "memoryMiB": 40960, "numa": 0, "slots": 4, "healthy": true},
         {"uuid": "B", "index": 1, "vendor": "nvidia", "model": "A100", "memoryMiB": 40960, "numa": 0, "slots": 4, "healthy": true},
         {"uuid": "C", "index": 2, "vendor": "nvidia", "model": "T4", "memoryMiB": 16384, "numa": 1, "slots": 4, "healthy": true},
         {"uuid": "D", "index": 3, "vendor": "nvidia", "model": "T4", "memoryMiB": 16384, "numa": 1, "slots": 4, "healthy": false}]
  status: {allocatable: {cpu: 16, memory: 64Gi, pods: 20, nvidia.com/gpu: 16}}
- kind: Node
  metadata: {name: counted, labels: {host: counted, zone: b, rank: "2"}}
  spec: {taints: [{key: soft, effect: PreferNoSchedule}]}
  status: {allocatable: {cpu: 8, memory: 32Gi, pods: 20, nvidia.com/gpu: 2, amd.com/gpu: 2}}
- apiVersion: topology.node.k8s.io/v1alpha2
  kind: NodeResourceTopology
  metadata: {name: counted}
  attributes: [{name: topologyManagerPolicy, value: single-numa-node}]
  zones:
  - name: node-0
    type: Node
    resources: &half
    - {name: cpu, available: 4, allocatable: 4, capacity: 4}
    - {name: nvidia.com/gpu, available: 1, allocatable: 1, capacity: 1}
  - {name: node-1, type: Node, resources: *half}
- kind: Pod
  metadata:
    name: resident
    labels: {app: web}
    annotations:
      berth.dev/allocation: '[{"container": "main", "uuid": "A", "memoryMiB": 30000}]'
  spec:
    nodeName: shared
    schedulerName: berth
    containers:
    - name: main
      ports: [{hostPort: 80}]
      resources: {limits: {cpu: 4, nvidia.com/gpu: 1, nvidia.com/gpumem: 30000}}
- kind: ResourceQuota
  metadata: {name: shares}
  spec: {hard: {limits.nvidia.com/gpumem: 150000}}
- kind: ConfigMap
  metadata: {name: berth-config}
  data:
    queues.yaml: |
      partitions:
      - name: default
        placementrules: [{name: provided}, {name: tag, value: namespace, create: true}]
        queues:
        - name: root
          submitacl: "*"
          queues:
          - name: research
            resources: {guaranteed: {nvidia.com/gpu: 2}, max: {nvidia.com/gpu: 4, vcore: 12}}
            limits: [{users: ["*"], maxresources: {nvidia.com/gpumem: 90000}}]
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata: {name: gpu.nvidia.com}
  spec: {selectors: [{cel: {expression: device.driver == 'gpu.nvidia.com'}}]}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: counted}
  spec:
    driver: gpu.nvidia.com
    nodeName: counted
    pool: {name: counted, generation: 1, resourceSliceCount: 1}
    devices:
    - {name: a, attributes: {index: {int: 0}, numa: {int: 0}}}
    - {name: b, attributes: {index: {int: 1}, numa: {int: 0}}}
    - name: c
      attributes: {index: {int: 2}, numa: {int: 1}}
      allowMultipleAllocations: true
      capacity:
        memory: {value: 40Gi, requestPolicy: {default: 1Gi, validRange: {min: 1Gi, step: 1Gi}}}
