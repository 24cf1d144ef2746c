# Two workers, each with 4096 MiB and a quarter of the cores of an NVIDIA card.
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: vision}
spec:
  parallelism: 2
  template:
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train
          resources:
            limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 4096, nvidia.com/gpucores: 25}
