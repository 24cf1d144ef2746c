{{- if .Values.operator.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-operator
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: berth-operator}
spec:
  replicas: {{ .Values.operator.replicas }}
  {{- include "berth.strategy" . | nindent 2 }}
  selector: {matchLabels: {app.kubernetes.io/name: berth-operator}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-operator}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: berth-operator
      {{- include "berth.podSettings" (list . .Values.operator) | nindent 6 }}
      {{- include "berth.spread" "berth-operator" | nindent 6 }}
      containers:
        - name: operator
          {{- include "berth.containerSettings" . | nindent 10 }}
          args:
            - operator
            - --namespace={{ .Release.Namespace }}
            - {{ print "--agent-image=" (include "berth.image" .) | quote }}
            {{- if .Values.deviceConfigs.enabled }}
            - --device-configs
            {{- end }}
            {{- range .Values.operator.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          resources: {{ toJson .Values.operator.resources }}
          {{- include "berth.probes" . | nindent 10 }}
          ports:
            - {name: metrics, containerPort: 9402}
          # It keeps its room until its successor is in line. Well short of the scheduler's wait,
          # since kube-scheduler backs off from a pod each time that other room comes free.
          lifecycle: {preStop: {sleep: {seconds: 2}}}
{{- end }}
