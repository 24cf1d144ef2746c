{{- if and .Values.queues.identity .Values.webhook.enabled -}}
# Configurations are called in the order of their names. This one must follow YuniKorn's, which
# refuses a pod that comes to it with a stamp.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: zz-berth-identity}
webhooks:
  {{- /* One for what names berth, anywhere; one for what is routed to it, where that is done. */}}
  {{- range $scope := list "named" "routed" }}
  - name: {{ $scope }}.identity.berth.dev
    # berth writes the caBundle.
    clientConfig:
      service: {name: berth-webhook, namespace: {{ quote $.Release.Namespace }}, path: /identity}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ quote $.Values.webhook.failurePolicy }}
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      {{- include "berth.workloadRules" $ | nindent 6 }}
    {{- if eq $scope "routed" }}
    {{- include "berth.routedNamespaces" $ | nindent 4 }}
    {{- end }}
    matchConditions:
      - name: not-by-a-trusted-controller
        expression: >-
          !({{ include "berth.byTrustedController" $ }})
      # By namespace too, or anyone could shed their name with a label.
      - name: not-a-part-of-berth
        expression: >-
          !(request.namespace in {{ include "berth.agentNamespaces" $ }} &&
            object.metadata.?labels[?'app.kubernetes.io/name'].orValue('') in
              ['berth-scheduler', 'berth-agent', 'berth-operator'])
      - name: is-for-berth
        expression: >-
          [{{ include "berth.templateOf" "object" | indent 10 | trim }}].all(pod,
            {{- if eq $scope "named" }}
            pod.spec.schedulerName in {{ toJson $.Values.scheduler.names }})
            {{- else }}
            {{- include "berth.isRoutable" "pod" | nindent 12 }})
            {{- end }}
      - name: is-new-or-changed
        expression: >-
          oldObject == null ||
          {{- include "berth.templateOf" "object" | nindent 10 }} !=
          {{- include "berth.templateOf" "oldObject" | nindent 10 }}
  {{- end }}
{{- end }}
