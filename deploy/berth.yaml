# Rendered from deploy/chart by `make manifest`; do not edit. See docs/install.md.
# The GPUFleet in it needs its definition first: kubectl apply -f deploy/chart/crds
---
# Source: berth/templates/priority.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: berth}
description: On a full node, berth's new pod is first in line for the room of its old one. It evicts nothing.
value: 1000000000
preemptionPolicy: Never
---
# Source: berth/templates/agent-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-agent, namespace: "kube-system"}
---
# Source: berth/templates/operator-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-operator, namespace: "kube-system"}
---
# Source: berth/templates/scheduler-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-scheduler, namespace: "kube-system"}
---
# Source: berth/templates/webhook.yaml
# berth fills the Secret. It is made here because the right to create one cannot be held to a name.
apiVersion: v1
kind: Secret
metadata: {name: berth-webhook, namespace: "kube-system"}
---
# Source: berth/templates/agent-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-agent}
rules:
  # Labels, annotations and the start-up taint; the condition.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # The records of its node's pods, and the eviction of one that cannot have its cards.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
# Source: berth/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-operator}
rules:
  - {apiGroups: [berth.dev], resources: [gpufleets], verbs: [list, watch, patch]}
  - {apiGroups: [berth.dev], resources: [gpufleets/status], verbs: [patch]}
  - {apiGroups: [berth.dev], resources: [gpufleets/finalizers], verbs: [update]}
  # Closing a node while its agent is replaced, and cleaning it when the agent has left.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [list, watch]
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
# Source: berth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-scheduler}
rules:
  # Without these nothing is bound.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  # Conditions and events.
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  # Pod affinity that selects namespaces by label.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  # Quotas on GPU memory and cores.
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
  # Volumes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch, patch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  # NUMA alignment.
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
  # Dynamic resource allocation. From Kubernetes 1.36, allocating takes the right to `binding` too.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch, update]
  # Preemption.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # Queues.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-config, yunikorn-configs]
    verbs: [list, watch]
  # Gangs.
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch, patch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
---
# Source: berth/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-webhook}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [berth, zz-berth-identity]
    verbs: [list, watch, patch]
---
# Source: berth/templates/agent-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects:
  - {kind: ServiceAccount, name: berth-agent, namespace: "kube-system"}
---
# Source: berth/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: "kube-system"}]
---
# Source: berth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-scheduler}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: "kube-system"}]
---
# Source: berth/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-webhook}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: "kube-system"}]
---
# Source: berth/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-operator, namespace: "kube-system"}
rules:
  - {apiGroups: [apps], resources: [daemonsets], verbs: [create, patch, update, delete]}
  - {apiGroups: [""], resources: [services], verbs: [create, patch, update, delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-operator]
    verbs: [get, update]
---
# Source: berth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-scheduler, namespace: "kube-system"}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-scheduler]
    verbs: [get, update]
---
# Source: berth/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-webhook, namespace: "kube-system"}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [berth-webhook]
    verbs: [list, watch, patch]
---
# Source: berth/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-operator, namespace: "kube-system"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-operator}
subjects: [{kind: ServiceAccount, name: berth-operator, namespace: "kube-system"}]
---
# Source: berth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-scheduler, namespace: "kube-system"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-scheduler}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: "kube-system"}]
---
# Source: berth/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-webhook, namespace: "kube-system"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-webhook}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: "kube-system"}]
---
# Source: berth/templates/webhook.yaml
apiVersion: v1
kind: Service
metadata: {name: berth-webhook, namespace: "kube-system"}
spec:
  selector: {app.kubernetes.io/name: berth-scheduler}
  ports: [{name: https, port: 443, targetPort: 9443}]
---
# Source: berth/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-operator
  namespace: "kube-system"
  labels: {app.kubernetes.io/name: berth-operator}
spec:
  replicas: 2
  # An old pod goes first, so the new one needs no room of its own.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: berth-operator}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-operator}
    spec:
      serviceAccountName: berth-operator
      priorityClassName: "berth"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {"kubernetes.io/os":"linux"}
      # Never required: on a cluster of one node that would stop a rollout.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: berth-operator}}
      containers:
        - name: operator
          image: "localhost/berth:0.1.0"
          imagePullPolicy: "IfNotPresent"
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - operator
            - --namespace=kube-system
            - "--agent-image=localhost/berth:0.1.0"
          resources: {"requests":{"cpu":"10m","memory":"64Mi"}}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 5, periodSeconds: 2}
          ports:
            - {name: metrics, containerPort: 9402}
          # It keeps its room until its successor is in line. Well short of the scheduler's wait,
          # since kube-scheduler backs off from a pod each time that other room comes free.
          lifecycle: {preStop: {sleep: {seconds: 2}}}
---
# Source: berth/templates/scheduler.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-scheduler
  namespace: "kube-system"
  labels: {app.kubernetes.io/name: berth-scheduler}
spec:
  replicas: 2
  # An old pod goes first, so the new one needs no room of its own.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: berth-scheduler}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-scheduler}
    spec:
      serviceAccountName: berth-scheduler
      priorityClassName: "berth"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {"kubernetes.io/os":"linux"}
      # Never required: on a cluster of one node that would stop a rollout.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: berth-scheduler}}
      containers:
        - name: scheduler
          image: "localhost/berth:0.1.0"
          imagePullPolicy: "IfNotPresent"
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - scheduler
            - "--scheduler-name=berth"
            - --leader-elect-namespace=kube-system
            - --webhook-namespace=kube-system
            - --webhook-listen=:9443
            - --config-namespace=kube-system
          resources: {"requests":{"cpu":"50m","memory":"128Mi"}}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 5, periodSeconds: 2}
          ports:
            - {name: metrics, containerPort: 9395}
            - {name: webhook, containerPort: 9443}
          # It goes on working until the API servers have seen it leave the webhook's Service, and
          # its successor is in line for its room.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
---
# Source: berth/templates/fleet.yaml
apiVersion: berth.dev/v1alpha1
kind: GPUFleet
metadata: {name: default}
spec:
  image: localhost/berth:0.1.0
  imagePullPolicy: IfNotPresent
  sharing:
    enabled: false
  topology:
    enabled: false
---
# Source: berth/templates/operator-rbac.yaml
# With no spec, so that an upgrade leaves its holder alone.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: berth-operator, namespace: "kube-system"}
---
# Source: berth/templates/scheduler-rbac.yaml
# Made here because the right to create one cannot be held to a name. It has no spec, so that an
# upgrade leaves its holder alone.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: berth-scheduler, namespace: "kube-system"}
---
# Source: berth/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: berth}
webhooks:
  - name: pods.berth.dev
    # berth writes the caBundle.
    clientConfig:
      service: {name: berth-webhook, namespace: "kube-system", path: /pods}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: "Ignore"
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {key: berth.dev/webhook, operator: In, values: [enabled]}
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    objectSelector:
      matchExpressions:
        - {key: berth.dev/webhook, operator: NotIn, values: [ignore]}
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
        # berth's own pods never depend on berth.
        - key: app.kubernetes.io/name
          operator: NotIn
          values: [berth-scheduler, berth-agent, berth-operator]
    matchConditions:
      - name: asks-for-gpus
        expression: >-
          (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(c,
            c.?resources.?limits.orValue({}).exists(name,
              name.matches('^(nvidia|amd)[.]com/gpu(mem|mem-percentage|cores)?$')))
  # It changes nothing. It is here, and not in a validating configuration, to share the caBundle.
  - name: queues.berth.dev
    clientConfig:
      service: {name: berth-webhook, namespace: "kube-system", path: /pods}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 10
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values: ["kube-system"]
    matchConditions:
      - name: is-berth-config
        expression: request.?name.orValue('') == 'berth-config'
      # A bad file that slipped in must not keep a finalizer from being removed.
      - name: is-new-or-changed
        expression: >-
          oldObject == null ||
          object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData
---
# Source: berth/templates/policy.yaml
# Keeps the records that berth reads from being forged, and each agent to its own node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-allocation}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A status update can change annotations, and those of a Binding are copied to its pod.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status, pods/binding, bindings]
        operations: [CREATE, UPDATE]
  variables:
    # They may write only HAMi's record.
    - name: hamiAccounts
      expression: "[\"*\"]"
    - name: changed
      expression: >-
        ['berth.dev/allocation', 'berth.dev/queue', 'hami.io/vgpu-devices-allocated'].filter(key,
          object.metadata.?annotations[?key] !=
            (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?key]))
    - name: byBerth
      expression: >-
        request.kind.kind == 'Binding'
          ? request.userInfo.username == 'system:serviceaccount:kube-system:berth-scheduler'
          : request.operation == 'UPDATE' &&
            request.userInfo.username in ["system:serviceaccount:kube-system:berth-agent"]
  validations:
    - expression: "!('berth.dev/allocation' in variables.changed) || variables.byBerth"
      reason: Forbidden
      message: >-
        only berth may set, change or remove the annotation berth.dev/allocation;
        if it came with a saved manifest, take it out
    - expression: >-
        !('berth.dev/queue' in variables.changed) ||
        (request.kind.kind == 'Binding' ? variables.byBerth
          : request.operation == 'CREATE' && !has(object.spec.nodeName))
      reason: Forbidden
      message: >-
        only berth may set, change or remove the annotation berth.dev/queue; to ask for a queue,
        use the label yunikorn.apache.org/queue
    - expression: >-
        !('hami.io/vgpu-devices-allocated' in variables.changed) || variables.byBerth ||
        variables.hamiAccounts.exists(name, name in ['*', request.userInfo.username])
      reason: Forbidden
      message: >-
        only berth may set, change or remove the annotation hami.io/vgpu-devices-allocated;
        if it came with a saved manifest, take it out
---
# Source: berth/templates/policy.yaml
# A pod that holds room stays in the queue and the application that it is counted in.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-queue}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE]}
  matchConditions:
    - name: bound-and-berths
      expression: >-
        oldObject.spec.?nodeName.orValue('') != '' &&
        oldObject.spec.schedulerName in ["berth"]
  variables:
    - name: changed
      expression: >-
        ['yunikorn.apache.org/queue', 'yunikorn.apache.org/app-id', 'queue', 'applicationId',
         'spark-app-selector'].filter(key,
          object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]) +
        ['yunikorn.apache.org/queue', 'yunikorn.apache.org/app-id', 'volcano.sh/queue-name',
         'scheduling.volcano.sh/queue-name'].filter(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  validations:
    - expression: size(variables.changed) == 0
      reason: Forbidden
      messageExpression: >-
        variables.changed[0] + ' chooses the queue or the application of this pod, ' +
        'and cannot change once it is bound'
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-inventory}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes, nodes/status]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: changes-the-inventory
      expression: >-
        object.metadata.?annotations[?'berth.dev/inventory'] != (oldObject == null
          ? optional.none() : oldObject.metadata.?annotations[?'berth.dev/inventory'])
  validations:
    # A cluster administrator is whoever may do everything.
    - expression: >-
        request.userInfo.username in ["system:serviceaccount:kube-system:berth-agent"] ||
        (!object.metadata.?annotations[?'berth.dev/inventory'].hasValue() &&
         (request.userInfo.username == 'system:serviceaccount:kube-system:berth-operator' ||
          authorizer.group('*').resource('*').check('*').allowed()))
      reason: Forbidden
      message: >-
        only berth's agent may write the annotation berth.dev/inventory;
        its operator or a cluster administrator may remove it
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-agent}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes, nodes/status, pods, pods/status]
        operations: [UPDATE]
  matchConditions:
    - name: by-an-agent
      expression: "request.userInfo.username in [\"system:serviceaccount:kube-system:berth-agent\"]"
  variables:
    - name: ownNodes
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
    - name: isNode
      expression: request.kind.kind == 'Node'
    - name: after
      expression: dyn(object)
    - name: before
      expression: dyn(oldObject)
  validations:
    - expression: >-
        (variables.isNode ? request.name : variables.before.spec.?nodeName.orValue(''))
          in variables.ownNodes
      reason: Forbidden
      message: an agent may touch only the node that its token names, and that node's pods
    - expression: >-
        !variables.isNode || (
          ['finalizers', 'ownerReferences'].all(key,
            variables.after.metadata[?key] == variables.before.metadata[?key]) &&
          ['spec', 'status'].all(part, [variables.after, variables.before].all(node,
            node[part].all(key, key in ['taints', 'conditions'] ||
              variables.after[part][?key] == variables.before[part][?key]))))
      reason: Forbidden
      message: an agent may change only its node's labels, annotations, taints and conditions
    - expression: >-
        variables.isNode || (
          ['spec', 'status'].all(part, variables.after[?part] == variables.before[?part]) &&
          ['labels', 'finalizers', 'ownerReferences'].all(key,
            variables.after.metadata[?key] == variables.before.metadata[?key]) &&
          [variables.after, variables.before].all(pod,
            pod.metadata.?annotations.orValue({}).all(key,
              key == 'berth.dev/allocation' || key.startsWith('hami.io/') ||
              variables.after.metadata.?annotations[?key] ==
                variables.before.metadata.?annotations[?key])))
      reason: Forbidden
      message: an agent may change only a pod's annotations berth.dev/allocation and hami.io/*
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-agent-topology}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [topology.node.k8s.io]
        apiVersions: ["*"]
        resources: [noderesourcetopologies]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: by-an-agent
      expression: "request.userInfo.username in [\"system:serviceaccount:kube-system:berth-agent\"]"
  validations:
    - expression: >-
        object.metadata.name in
          request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      reason: Forbidden
      message: an agent may write only the topology of the node that its token names
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-agent-eviction-label}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
  matchConditions:
    - name: by-an-agent
      expression: "request.userInfo.username in [\"system:serviceaccount:kube-system:berth-agent\"]"
  validations:
    - expression: object.metadata.?labels[?'berth.dev/by'].orValue('') == 'agent'
      reason: Forbidden
      message: an agent's Eviction must have the label berth.dev/by=agent
---
# Source: berth/templates/policy.yaml
# An Eviction does not show its pod. So the pods of its namespace are this policy's parameters, and
# the one that it names is the one that is judged. The label spares all other evictions that search.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-agent-evictions}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    objectSelector: {matchLabels: {berth.dev/by: agent}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
  matchConditions:
    - name: by-an-agent
      expression: "request.userInfo.username in [\"system:serviceaccount:kube-system:berth-agent\"]"
    - name: of-this-pod
      expression: params != null && params.metadata.name == request.name
  validations:
    - expression: >-
        params.spec.?nodeName.orValue('') in
          request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      reason: Forbidden
      message: an agent may evict only the pods of the node that its token names
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-allocation}
spec: {policyName: berth-allocation, validationActions: [Deny]}
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-queue}
spec: {policyName: berth-queue, validationActions: [Deny]}
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-inventory}
spec: {policyName: berth-inventory, validationActions: [Deny]}
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent}
spec: {policyName: berth-agent, validationActions: [Deny]}
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent-topology}
spec: {policyName: berth-agent-topology, validationActions: [Deny]}
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent-eviction-label}
spec: {policyName: berth-agent-eviction-label, validationActions: [Deny]}
---
# Source: berth/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent-evictions}
spec:
  policyName: berth-agent-evictions
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
