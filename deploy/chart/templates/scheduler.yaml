apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-scheduler
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: berth-scheduler}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  {{- include "berth.strategy" . | nindent 2 }}
  selector: {matchLabels: {app.kubernetes.io/name: berth-scheduler}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-scheduler}
      {{- with .Values.scheduler.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: berth-scheduler
      {{- include "berth.podSettings" (list . .Values.scheduler) | nindent 6 }}
      {{- include "berth.spread" "berth-scheduler" | nindent 6 }}
      containers:
        - name: scheduler
          {{- include "berth.containerSettings" . | nindent 10 }}
          args:
            - scheduler
            - {{ print "--scheduler-name=" (join "," .Values.scheduler.names) | quote }}
            - --leader-elect-namespace={{ .Release.Namespace }}
            {{- if .Values.webhook.enabled }}
            - --webhook-namespace={{ .Release.Namespace }}
            - --webhook-listen=:9443
            {{- end }}
            - --config-namespace={{ include "berth.configNamespaces" . | fromJsonArray | join "," }}
            {{- if and .Values.queues.identity .Values.policy.enabled }}
            - --trust-identity
            {{- end }}
            {{- with .Values.queues.migratingFrom }}
            - --migrating-from={{ join "," . }}
            {{- end }}
            {{- if not .Values.queues.enqueuePodGroups }}
            - --enqueue-podgroups=false
            {{- end }}
            {{- with .Values.queues.rest.listen }}
            - {{ print "--rest-listen=" . | quote }}
            {{- end }}
            {{- with .Values.scheduler.disable }}
            - {{ print "--disable=" (join "," .) | quote }}
            {{- end }}
            {{- range .Values.scheduler.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          resources: {{ toJson .Values.scheduler.resources }}
          {{- include "berth.probes" . | nindent 10 }}
          ports:
            - {name: metrics, containerPort: 9395}
            {{- if .Values.webhook.enabled }}
            - {name: webhook, containerPort: 9443}
            {{- end }}
          # It goes on working until the API servers have seen it leave the webhook's Service, and
          # its successor is in line for its room.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
