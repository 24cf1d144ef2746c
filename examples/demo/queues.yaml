# Four teams, each with a namespace. A pod goes to the queue that is named after its namespace.
apiVersion: v1
kind: ConfigMap
metadata: {name: berth-config, namespace: berth-system}
data:
  queues.yaml: |
    partitions:
    - name: default
      placementrules:
      - {name: tag, value: namespace, parent: {name: fixed, value: research}}
      - {name: tag, value: namespace}
      queues:
      - name: root
        submitacl: "*"
        queues:
        - name: research
          resources: {guaranteed: {nvidia.com/gpu: 22, amd.com/gpu: 6}}
          queues:
          - {name: language, resources: {guaranteed: {nvidia.com/gpu: 12, amd.com/gpu: 4}}}
          - {name: vision, resources: {guaranteed: {nvidia.com/gpu: 10, amd.com/gpu: 2}}}
        - {name: serving, resources: {guaranteed: {nvidia.com/gpu: 12}}}
        - {name: notebooks, resources: {max: {nvidia.com/gpu: 3, amd.com/gpu: 1}}}
