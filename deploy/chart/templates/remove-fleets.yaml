{{- /* Before an uninstall, while the operator still runs and can clean the nodes. */ -}}
{{- define "berth.preDelete" -}}
name: berth-remove-fleets
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- if .Values.operator.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.preDelete" 0 | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "berth.preDelete" 0 | nindent 2 }}
rules:
  - {apiGroups: [berth.dev], resources: [gpufleets], verbs: [list, watch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "berth.preDelete" 0 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-remove-fleets}
subjects: [{kind: ServiceAccount, name: berth-remove-fleets, namespace: {{ quote .Release.Namespace }}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "berth.preDelete" 1 | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-remove-fleets}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: berth-remove-fleets
      restartPolicy: Never
      {{- include "berth.podSettings" (list . .Values.operator) | nindent 6 }}
      containers:
        # It requests nothing, so that it fits on a full node.
        - name: remove-fleets
          {{- include "berth.containerSettings" . | nindent 10 }}
          args: [operator, --remove-fleets, --namespace={{ .Release.Namespace }}]
{{- end }}
