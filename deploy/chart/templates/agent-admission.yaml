{{- /* What some clusters ask for before they admit the agents' pods. */ -}}
{{- if .Values.operator.enabled }}
{{- range without (include "berth.agentNamespaces" . | fromJsonArray) "kube-system" }}
---
# Outside kube-system, GKE and others admit a critical pod only where a quota covers its class.
apiVersion: v1
kind: ResourceQuota
metadata: {name: berth-agent, namespace: {{ quote . }}}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: [system-node-critical]}]
{{- end }}
{{- if eq .Values.platform "openshift" }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: berth-agent}
users: {{ include "berth.agentUsers" . }}
allowPrivilegedContainer: true
allowPrivilegeEscalation: true
allowHostDirVolumePlugin: true
allowHostPID: true
allowHostIPC: false
allowHostNetwork: false
allowHostPorts: false
readOnlyRootFilesystem: false
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
volumes: [configMap, downwardAPI, emptyDir, hostPath, projected, secret]
{{- end }}
{{- end }}
