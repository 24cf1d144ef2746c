# A queue file. A pod goes to the queue that it names, or else to that of its namespace.
partitions:
  - name: default
    placementrules:
      - name: provided
      - {name: tag, value: namespace, create: true}
    queues:
      - name: root
        submitacl: "*"
        queues:
          - {name: vision, resources: {guaranteed: {nvidia.com/gpu: 8}, max: {nvidia.com/gpu: 16}}}
          - {name: serving, resources: {guaranteed: {nvidia.com/gpu: 4}}}
