# berth's own workloads, cut down to what tells doctor that they run.
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-scheduler, namespace: berth-system}
spec:
  replicas: 1
  template:
    spec:
      containers: [{name: main, image: example.com/berth, args: [scheduler]}]
status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: berth-default-agent, namespace: berth-system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/berth, args: [agent]}]
status: {desiredNumberScheduled: 9, currentNumberScheduled: 9, updatedNumberScheduled: 9, numberReady: 9}
