# Three replicas, each with 6000 MiB and a quarter of a card's cores.
apiVersion: apps/v1
kind: Deployment
metadata: {name: embeddings, namespace: serving}
spec:
  replicas: 3
  selector: {matchLabels: {app: embeddings}}
  template:
    metadata: {labels: {app: embeddings}}
    spec:
      schedulerName: berth
      containers:
        - name: main
          image: example.com/embeddings
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 6000, nvidia.com/gpucores: 25}
---
# No GPU.
apiVersion: v1
kind: Pod
metadata: {name: gateway, namespace: serving}
spec:
  schedulerName: berth
  containers:
    - name: main
      image: example.com/gateway
      resources:
        requests: {cpu: 500m, memory: 256Mi}
---
# One whole card, of any model.
apiVersion: batch/v1
kind: Job
metadata: {name: evaluate, namespace: research}
spec:
  template:
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/evaluate
          resources:
            limits: {nvidia.com/gpu: 1, cpu: "4", memory: 16Gi}
---
# Two workers of three A100s each. The cluster has four, so the second does not fit.
apiVersion: batch/v1
kind: Job
metadata: {name: finetune, namespace: research}
spec:
  parallelism: 2
  template:
    metadata:
      annotations: {nvidia.com/use-gputype: A100}
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/finetune
          resources:
            limits: {nvidia.com/gpu: 3, cpu: "6", memory: 32Gi}
---
# A quarter of an AMD card.
apiVersion: v1
kind: Pod
metadata: {name: notebook, namespace: research}
spec:
  schedulerName: berth
  containers:
    - name: main
      image: example.com/notebook
      resources:
        limits: {amd.com/gpu: 1, amd.com/gpumem-percentage: 25, amd.com/gpucores: 25}
