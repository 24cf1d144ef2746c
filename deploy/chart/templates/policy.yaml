{{- if .Values.policy.enabled -}}
{{- $accounts := printf "system:serviceaccount:%s" .Release.Namespace -}}
{{- $byAnAgent := print "request.userInfo.username in " (include "berth.agentUsers" .) -}}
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
      expression: {{ toJson .Values.policy.hamiAccounts | quote }}
    - name: changed
      expression: >-
        ['berth.dev/allocation', 'berth.dev/queue', 'hami.io/vgpu-devices-allocated'].filter(key,
          object.metadata.?annotations[?key] !=
            (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?key]))
    - name: byBerth
      expression: >-
        request.kind.kind == 'Binding'
          ? request.userInfo.username == '{{ $accounts }}:berth-scheduler'
          : request.operation == 'UPDATE' &&
            {{ $byAnAgent }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-allocation}
spec: {policyName: berth-allocation, validationActions: [Deny]}
---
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
        oldObject.spec.schedulerName in {{ toJson .Values.scheduler.names }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-queue}
spec: {policyName: berth-queue, validationActions: [Deny]}
---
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
        {{ $byAnAgent }} ||
        (!object.metadata.?annotations[?'berth.dev/inventory'].hasValue() &&
         (request.userInfo.username == '{{ $accounts }}:berth-operator' ||
          authorizer.group('*').resource('*').check('*').allowed()))
      reason: Forbidden
      message: >-
        only berth's agent may write the annotation berth.dev/inventory;
        its operator or a cluster administrator may remove it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-inventory}
spec: {policyName: berth-inventory, validationActions: [Deny]}
---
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
      expression: {{ quote $byAnAgent }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent}
spec: {policyName: berth-agent, validationActions: [Deny]}
---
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
      expression: {{ quote $byAnAgent }}
  validations:
    - expression: >-
        object.metadata.name in
          request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      reason: Forbidden
      message: an agent may write only the topology of the node that its token names
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent-topology}
spec: {policyName: berth-agent-topology, validationActions: [Deny]}
---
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
      expression: {{ quote $byAnAgent }}
  validations:
    - expression: object.metadata.?labels[?'berth.dev/by'].orValue('') == 'agent'
      reason: Forbidden
      message: an agent's Eviction must have the label berth.dev/by=agent
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent-eviction-label}
spec: {policyName: berth-agent-eviction-label, validationActions: [Deny]}
---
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
      expression: {{ quote $byAnAgent }}
    - name: of-this-pod
      expression: params != null && params.metadata.name == request.name
  validations:
    - expression: >-
        params.spec.?nodeName.orValue('') in
          request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      reason: Forbidden
      message: an agent may evict only the pods of the node that its token names
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-agent-evictions}
spec:
  policyName: berth-agent-evictions
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
{{- end }}
