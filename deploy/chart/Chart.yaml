apiVersion: v2
name: berth
description: Schedules, shares and looks after the GPUs of a Kubernetes cluster.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
