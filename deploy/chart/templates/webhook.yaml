{{- if .Values.webhook.enabled -}}
{{- $namespace := quote .Release.Namespace -}}
# berth fills the Secret. It is made here because the right to create one cannot be held to a name.
apiVersion: v1
kind: Secret
metadata: {name: berth-webhook, namespace: {{ $namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-webhook, namespace: {{ $namespace }}}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [berth-webhook]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-webhook, namespace: {{ $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-webhook}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: {{ $namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-webhook}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [berth, zz-berth-identity]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-webhook}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: {{ $namespace }}}]
---
apiVersion: v1
kind: Service
metadata: {name: berth-webhook, namespace: {{ $namespace }}}
spec:
  selector: {app.kubernetes.io/name: berth-scheduler}
  ports: [{name: https, port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: berth}
webhooks:
  - name: pods.berth.dev
    # berth writes the caBundle.
    clientConfig:
      service: {name: berth-webhook, namespace: {{ $namespace }}, path: /pods}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ quote .Values.webhook.failurePolicy }}
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    {{- include "berth.routedNamespaces" . | nindent 4 }}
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
          {{- include "berth.asksForGPUs" "object" | nindent 10 }}
  # It changes nothing. It is here, and not in a validating configuration, to share the caBundle.
  - name: queues.berth.dev
    clientConfig:
      service: {name: berth-webhook, namespace: {{ $namespace }}, path: /pods}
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
          values: {{ include "berth.configNamespaces" . }}
    matchConditions:
      - name: is-berth-config
        expression: request.?name.orValue('') == 'berth-config'
      # A bad file that slipped in must not keep a finalizer from being removed.
      - name: is-new-or-changed
        expression: >-
          oldObject == null ||
          object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData
{{- end }}
