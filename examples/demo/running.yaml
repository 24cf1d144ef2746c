# What runs now. The annotation says which cards a pod has; its limits say how much of each.
apiVersion: v1
kind: PodList
items:
  # It takes nearly all the CPUs of its node, which strands the other three cards.
  - metadata:
      namespace: vision
      name: augment
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "a100-1.0"}]'}
    spec:
      nodeName: a100-1
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 47, nvidia.com/gpu: 1}}}]
  - metadata:
      namespace: notebooks
      name: tokenizer
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "a100-2.2"}]'}
    spec:
      nodeName: a100-2
      schedulerName: berth
      containers:
        - name: main
          resources: {limits: {cpu: 2, nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 25}}
  - metadata:
      namespace: vision
      name: preview
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "a100-2.2"}]'}
    spec:
      nodeName: a100-2
      schedulerName: berth
      containers:
        - name: main
          resources: {limits: {cpu: 2, nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 50}}
  - metadata:
      namespace: notebooks
      name: ablation
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "a100-3.1"}]'}
    spec:
      nodeName: a100-3
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 2, nvidia.com/gpu: 1}}}]
  - metadata:
      namespace: language
      name: pretrain-0
      annotations:
        berth.dev/allocation: |
          [{"container": "main", "uuid": "h100-1.0"}, {"container": "main", "uuid": "h100-1.1"},
           {"container": "main", "uuid": "h100-1.2"}, {"container": "main", "uuid": "h100-1.3"},
           {"container": "main", "uuid": "h100-1.4"}, {"container": "main", "uuid": "h100-1.5"},
           {"container": "main", "uuid": "h100-1.6"}, {"container": "main", "uuid": "h100-1.7"}]
    spec:
      nodeName: h100-1
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 96, nvidia.com/gpu: 8}}}]
  - metadata:
      namespace: vision
      name: detector
      annotations:
        berth.dev/allocation: |
          [{"container": "main", "uuid": "h100-2.0"}, {"container": "main", "uuid": "h100-2.1"},
           {"container": "main", "uuid": "h100-2.2"}, {"container": "main", "uuid": "h100-2.3"}]
    spec:
      nodeName: h100-2
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 48, nvidia.com/gpu: 4}}}]
  - metadata:
      namespace: language
      name: distill
      annotations:
        berth.dev/allocation: |
          [{"container": "main", "uuid": "h100-2.4"}, {"container": "main", "uuid": "h100-2.5"}]
    spec:
      nodeName: h100-2
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 24, nvidia.com/gpu: 2}}}]
  - metadata:
      namespace: serving
      name: speech
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "l4-1.0"}]'}
    spec:
      nodeName: l4-1
      schedulerName: berth
      containers:
        - name: main
          resources: {limits: {cpu: 4, nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 60}}
  - metadata:
      namespace: notebooks
      name: charts
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "l4-1.0"}]'}
    spec:
      nodeName: l4-1
      schedulerName: berth
      containers:
        - name: main
          resources: {limits: {cpu: 2, nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 30}}
  - metadata:
      namespace: serving
      name: translate
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "l4-1.1"}]'}
    spec:
      nodeName: l4-1
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 4, nvidia.com/gpu: 1}}}]
  - metadata:
      namespace: serving
      name: rerank
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "l4-2.0"}]'}
    spec:
      nodeName: l4-2
      schedulerName: berth
      containers:
        - name: main
          resources: {limits: {cpu: 4, nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 50}}
  - metadata:
      namespace: serving
      name: captions
      annotations:
        berth.dev/allocation: |
          [{"container": "main", "uuid": "l4-3.0"}, {"container": "main", "uuid": "l4-3.1"}]
    spec:
      nodeName: l4-3
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 8, nvidia.com/gpu: 2}}}]
  - metadata:
      namespace: language
      name: reward-model
      annotations:
        berth.dev/allocation: |
          [{"container": "main", "uuid": "mi300-1.0"}, {"container": "main", "uuid": "mi300-1.1"},
           {"container": "main", "uuid": "mi300-1.2"}, {"container": "main", "uuid": "mi300-1.3"}]
    spec:
      nodeName: mi300-1
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 48, amd.com/gpu: 4}}}]
  - metadata:
      namespace: vision
      name: depth
      annotations:
        berth.dev/allocation: |
          [{"container": "main", "uuid": "mi300-1.4"}, {"container": "main", "uuid": "mi300-1.5"}]
    spec:
      nodeName: mi300-1
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 24, amd.com/gpu: 2}}}]
  - metadata:
      namespace: notebooks
      name: kernels
      annotations: {berth.dev/allocation: '[{"container": "main", "uuid": "mi300-1.6"}]'}
    spec:
      nodeName: mi300-1
      schedulerName: berth
      containers:
        - name: main
          resources: {limits: {cpu: 2, amd.com/gpu: 1, amd.com/gpumem-percentage: 50}}
  - metadata: {namespace: vision, name: labeller}
    spec:
      nodeName: t4-1
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 12, nvidia.com/gpu: 3}}}]
  - metadata: {namespace: serving, name: ocr}
    spec:
      nodeName: t4-2
      schedulerName: berth
      containers: [{name: main, resources: {limits: {cpu: 8, nvidia.com/gpu: 2}}}]
