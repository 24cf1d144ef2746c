{{- if not .Values.priorityClassName -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: berth}
description: On a full node, berth's new pod is first in line for the room of its old one. It evicts nothing.
value: 1000000000
preemptionPolicy: Never
{{- end }}
