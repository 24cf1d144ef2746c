{{- if and .Values.queues.identity .Values.policy.enabled -}}
{{- $stamp := "yunikorn.apache.org/user.info" -}}
{{- $names := toJson .Values.scheduler.names -}}
# A stamp is its writer's own, or was checked when it was written.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-identity}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      {{- include "berth.workloadRules" . | nindent 6 }}
  matchConditions:
    - name: not-by-a-trusted-controller
      expression: >-
        !({{ include "berth.byTrustedController" . }})
    - name: has-a-stamp
      expression: >-
        {{- include "berth.templateOf" "object" | nindent 8 }}.?metadata.?annotations[?'{{ $stamp }}'].hasValue()
  variables:
    - name: after
      expression: >-
        {{- include "berth.templateOf" "object" | nindent 8 }}
    - name: before
      expression: >-
        {{- include "berth.templateOf" "oldObject" | nindent 8 }}
    - name: stamp
      expression: variables.after.metadata.annotations['{{ $stamp }}']
    # A template of the default scheduler's is guarded even if it asks for no GPU: its pods may be
    # given one as they are made, and so become berth's.
    - name: guarded
      expression: >-
        {{ $names }} + (request.kind.kind == 'Pod' ? [] : ['default-scheduler'])
    - name: isForBerth
      expression: >-
        variables.after.spec.schedulerName in {{ $names }}
        {{- if .Values.webhook.enabled }} ||
        {{- include "berth.inRoutedNamespace" . | nindent 8 }} &&
        {{- include "berth.isRoutable" "variables.after" | nindent 8 }}
        {{- end }}
    - name: groups
      expression: >-
        request.userInfo.?groups.orValue([]).map(name,
          '"' + name.replace('\\', '\\\\').replace('"', '\\"') + '"')
    - name: own
      expression: >-
        '{"user":"' + request.userInfo.username.replace('\\', '\\\\').replace('"', '\\"') +
        '","groups":[' + variables.groups.join(',') + ']}'
    - name: ownAsYuniKornSpellsIt
      expression: >-
        variables.own.replace('&', '\\u0026').replace('<', '\\u003c').replace('>', '\\u003e')
    - name: wasChecked
      expression: >-
        oldObject != null && variables.before.spec.schedulerName in variables.guarded &&
        variables.before.?metadata.?annotations[?'{{ $stamp }}'] == optional.of(variables.stamp)
    # What a Job runs cannot change.
    - name: runsTheSame
      expression: >-
        request.kind.kind == 'Job' ||
        variables.after.spec == variables.before.spec &&
        variables.after.metadata.?labels == variables.before.metadata.?labels &&
        [variables.after, variables.before].all(template, template.metadata.annotations.all(key,
          key == 'kubectl.kubernetes.io/restartedAt' ||
          variables.after.metadata.annotations[?key] == variables.before.metadata.annotations[?key]))
  validations:
    - expression: >-
        !(variables.after.spec.schedulerName in variables.guarded) ||
        variables.stamp in [variables.own, variables.ownAsYuniKornSpellsIt] ||
        variables.wasChecked && (variables.runsTheSame || !variables.isForBerth)
      reason: Forbidden
      message: >-
        the annotation {{ $stamp }} must name whoever makes the pod or changes its
        template; take it out, or list a controller that acts for others in queues.trustedControllers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-identity}
spec: {policyName: berth-identity, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-identity-kept}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE]}
      # A Binding's annotations are copied to its pod, which it does not show.
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE]}
  validations:
    - expression: >-
        request.kind.kind == 'Binding'
          ? !object.metadata.?annotations[?'{{ $stamp }}'].hasValue()
          : !(dyn(object).spec.schedulerName in {{ $names }}) ||
            object.metadata.?annotations[?'{{ $stamp }}'] ==
              oldObject.metadata.?annotations[?'{{ $stamp }}']
      reason: Forbidden
      message: the annotation {{ $stamp }} cannot be set, changed or removed once a pod is made
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-identity-kept}
spec: {policyName: berth-identity-kept, validationActions: [Deny]}
{{- end }}
