# The source of values.schema.json, which `make manifest` writes.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
definitions:
  replicas: {type: integer, minimum: 1, maximum: 100}
  strings: {type: array, items: {type: string}}
  namespace: {type: string, pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}
  schedulerName: {type: string, pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"}
  labels: {type: object, additionalProperties: {type: string}}
  tolerations: {type: array, items: {type: object}}
  resources:
    type: object
    additionalProperties: false
    properties: {requests: {type: object}, limits: {type: object}}
properties:
  global: {type: object} # a parent chart passes it
  image:
    type: object
    additionalProperties: false
    required: [repository, pullPolicy]
    properties:
      repository: {type: string, pattern: '^\S+$'}
      tag: {type: string, pattern: '^\S*$'}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
  imagePullSecrets:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties: {name: {type: string, minLength: 1}}
  platform: {enum: [kubernetes, k3s, k0s, microk8s, openshift]}
  priorityClassName: {type: string}
  scheduler:
    type: object
    additionalProperties: false
    required: [replicas, names]
    properties:
      replicas: {$ref: "#/definitions/replicas"}
      names:
        type: array
        minItems: 1
        uniqueItems: true
        items: {$ref: "#/definitions/schedulerName"}
      disable:
        type: array
        items: {enum: [dra, numa, podgroups, queues, quotas, storage, preemption, events]}
      extraArgs: {$ref: "#/definitions/strings"}
      resources: {$ref: "#/definitions/resources"}
      nodeSelector: {$ref: "#/definitions/labels"}
      tolerations: {$ref: "#/definitions/tolerations"}
      podAnnotations: {$ref: "#/definitions/labels"}
  webhook:
    type: object
    additionalProperties: false
    required: [failurePolicy]
    properties:
      enabled: {type: boolean}
      allNamespaces: {type: boolean}
      failurePolicy: {enum: [Ignore, Fail]}
  policy:
    type: object
    additionalProperties: false
    required: [hamiAccounts]
    properties:
      enabled: {type: boolean}
      hamiAccounts: {$ref: "#/definitions/strings"}
  queues:
    type: object
    additionalProperties: false
    required: [identity, trustedControllers, configNamespaces, migratingFrom, enqueuePodGroups, rest]
    properties:
      identity: {type: boolean}
      trustedControllers: {type: array, items: {type: string, pattern: "^[^*]+$"}}
      config: {type: [string, object, "null"]}
      configNamespaces: {type: array, items: {$ref: "#/definitions/namespace"}}
      migratingFrom: {type: array, items: {$ref: "#/definitions/schedulerName"}}
      enqueuePodGroups: {type: boolean}
      rest:
        type: object
        additionalProperties: false
        properties: {listen: {type: string, pattern: '^(\S*:[0-9]+|off)?$'}}
  operator:
    type: object
    additionalProperties: false
    required: [replicas]
    properties:
      enabled: {type: boolean}
      replicas: {$ref: "#/definitions/replicas"}
      extraArgs: {$ref: "#/definitions/strings"}
      resources: {$ref: "#/definitions/resources"}
      nodeSelector: {$ref: "#/definitions/labels"}
      tolerations: {$ref: "#/definitions/tolerations"}
      podAnnotations: {$ref: "#/definitions/labels"}
  fleet:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
  monitoring:
    type: object
    additionalProperties: false
    properties:
      serviceMonitor:
        type: object
        additionalProperties: false
        properties:
          enabled: {type: boolean}
          labels: {$ref: "#/definitions/labels"}
          interval: {type: string, pattern: "^([0-9]+h)?([0-9]+m)?([0-9]+s)?$"}
      rules:
        type: object
        additionalProperties: false
        properties:
          enabled: {type: boolean}
          labels: {$ref: "#/definitions/labels"}
          disable: {type: array, items: {enum: []}} # the alerts of monitoring/alerts.yaml
      dashboard:
        type: object
        additionalProperties: false
        properties:
          enabled: {type: boolean}
          namespace: {anyOf: [{const: ""}, {$ref: "#/definitions/namespace"}]}
          labels: {$ref: "#/definitions/labels"}
          annotations: {$ref: "#/definitions/labels"}
  deviceConfigs:
    type: object
    additionalProperties: false
    required: [namespaces]
    properties:
      enabled: {type: boolean}
      namespaces:
        type: array
        minItems: 1
        items: {$ref: "#/definitions/namespace"}
