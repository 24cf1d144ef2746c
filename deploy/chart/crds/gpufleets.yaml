apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpufleets.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names: {kind: GPUFleet, listKind: GPUFleetList, plural: gpufleets, singular: gpufleet}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: Reason, type: string, jsonPath: .status.reason}
        - {name: Nodes, type: integer, jsonPath: .status.components.devicePlugin.desired}
        - {name: Updated, type: integer, jsonPath: .status.components.devicePlugin.updated}
        - {name: Ready, type: integer, jsonPath: .status.components.devicePlugin.ready}
        - {name: Sharing, type: string, jsonPath: .status.components.sharing.reason}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - name: Message
          type: string
          priority: 1
          jsonPath: .status.conditions[?(@.type=="Ready")].message
      schema:
        openAPIV3Schema:
          description: A set of nodes that run berth's agent.
          type: object
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$')
              message: the name goes into a Service's, so it takes at most 40 letters, digits and dashes
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              default: {}
              properties:
                nodeSelector:
                  description: The fleet's nodes. By default all; on one with no GPU the agent stays quiet.
                  type: object
                  additionalProperties: {type: string}
                tolerations:
                  description: By default the agent tolerates every taint.
                  type: array
                  items:
                    type: object
                    properties:
                      key: {type: string}
                      operator: {type: string, enum: [Exists, Equal]}
                      value: {type: string}
                      effect: {type: string, enum: ["", NoSchedule, PreferNoSchedule, NoExecute]}
                      tolerationSeconds: {type: integer, format: int64}
                image:
                  description: The agent's image. By default that of the operator's --agent-image.
                  type: string
                imagePullPolicy: {type: string, enum: [Always, IfNotPresent, Never]}
                imagePullSecrets:
                  description: Secrets in the operator's namespace.
                  type: array
                  items: {type: object, required: [name], properties: {name: {type: string}}}
                resources:
                  description: Of each agent's container.
                  type: object
                  properties:
                    requests: &quantities
                      type: object
                      additionalProperties: {x-kubernetes-int-or-string: true}
                    limits: *quantities
                kubeletDir:
                  description: The kubelet's root directory. By default /var/lib/kubelet.
                  type: string
                  pattern: ^/
                runtimeSocket:
                  description: The container runtime's socket. By default the usual ones are tried.
                  type: string
                  pattern: ^/
                hostRoot:
                  description: Where a node has its root file system. By default /.
                  type: string
                  pattern: ^/
                extraArgs:
                  description: More flags for berth agent.
                  type: array
                  items: {type: string}
                sharing:
                  type: object
                  default: {}
                  properties:
                    enabled:
                      description: Turning it off waits for the pods that hold shares.
                      type: boolean
                      default: false
                    slots:
                      description: How many containers may share a card.
                      type: integer
                      minimum: 2
                      maximum: 256
                      default: 10
                    memoryOvercommitPercent:
                      description: How much of each card's memory is offered.
                      type: integer
                      minimum: 10
                      maximum: 1000
                      default: 100
                    limiter:
                      description: Whether NVIDIA shares are held to their limits.
                      type: boolean
                      default: true
                    hamiAnnotations:
                      description: Also write HAMi's records on nodes and pods.
                      type: boolean
                      default: false
                topology:
                  type: object
                  properties:
                    enabled:
                      description: Publish each node's NodeResourceTopology. Leave it off where another exporter does.
                      type: boolean
                upgradePolicy: &policy
                  type: object
                  properties:
                    upgradeStrategy:
                      description: By default RollingUpdate. Under OnDelete a pod changes only when it is deleted.
                      type: string
                      enum: [RollingUpdate, OnDelete]
                    maxUnavailable:
                      description: How many nodes are upgraded at a time. By default 1; ignored under OnDelete.
                      type: integer
                      minimum: 1
                      maximum: 100000
                    autoRollback:
                      description: Return to the last good version when a new pod misses its deadline.
                      type: boolean
                    progressDeadlineSeconds:
                      description: How long a new pod has to become ready. By default 300.
                      type: integer
                      minimum: 1
                      maximum: 1000000
                exporter:
                  description: Given an image or a policy, the exporter has a DaemonSet of its own.
                  type: object
                  default: {}
                  properties:
                    enabled: {type: boolean, default: true}
                    image: {type: string}
                    port: {type: integer, minimum: 1, maximum: 65535, default: 9400}
                    serviceType: {type: string, enum: [ClusterIP, NodePort], default: ClusterIP}
                    nodePort: {type: integer, minimum: 1, maximum: 65535}
                    upgradePolicy: *policy
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                phase: {type: string, description: Ready or NotReady.}
                reason: {type: string}
                components:
                  description: scheduler, webhook, devicePlugin, labeller, exporter and sharing.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      phase: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      desired: {type: integer}
                      updated: {type: integer}
                      ready: {type: integer}
                      awaitingDeletion:
                        description: Under OnDelete, the first 100 pods of an older version.
                        type: array
                        items: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
