partitions:
- name: default
  preemption: {enabled: false}
  placementrules:
  - {name: provided, create: true, filter: {type: allow, users: ['^S[\w.]+$']}}
  - {name: tag, value: namespace, create: true, parent: {name: fixed, value: guests}}
  queues:
  - name: research
    submitacl: sue ml,vision
    properties: {priority.offset: "5", preemption.delay: 1m30s, application.sort.policy: fair}
  - {name: guests, parent: true, submitacl: "*", childtemplate: {resources: {max: {vcore: 500m}}}}
