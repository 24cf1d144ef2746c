{{/* What the webhooks and the policies must agree on. */}}

{{- define "berth.routedNamespaces" -}}
namespaceSelector:
  matchExpressions:
    {{- if .Values.webhook.allNamespaces }}
    - {key: berth.dev/webhook, operator: NotIn, values: [ignore]}
    {{- else }}
    - {key: berth.dev/webhook, operator: In, values: [enabled]}
    {{- end }}
    - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
{{- end }}

{{/* The same in CEL, for a policy. */}}
{{- define "berth.inRoutedNamespace" -}}
namespaceObject.metadata.?labels[?'hami.io/webhook'].orValue('') != 'ignore' &&
namespaceObject.metadata.?labels[?'berth.dev/webhook'].orValue('')
{{- ternary " != 'ignore'" " == 'enabled'" (eq .Values.webhook.allNamespaces true) }}
{{- end }}

{{/* CEL. Takes the name of a pod or a template. The API server takes no extended resource without a
limit, so requests need no look. */}}
{{- define "berth.asksForGPUs" -}}
({{ . }}.spec.?containers.orValue([]) + {{ . }}.spec.?initContainers.orValue([])).exists(c,
  c.?resources.?limits.orValue({}).exists(name,
    name.matches('^(nvidia|amd)[.]com/gpu(mem|mem-percentage|cores)?$')))
{{- end }}

{{/* CEL: whether the webhook would route it, in a namespace that it serves. Takes the same. */}}
{{- define "berth.isRoutable" -}}
{{ . }}.spec.schedulerName == 'default-scheduler' &&
['berth.dev/webhook', 'hami.io/webhook'].all(key,
  {{ . }}.?metadata.?labels[?key].orValue('') != 'ignore') &&
{{ include "berth.asksForGPUs" . }}
{{- end }}

{{/* CEL: a pod itself, or a workload's template. Takes object or oldObject. */}}
{{- define "berth.templateOf" -}}
(request.kind.kind == 'Pod' ? dyn({{ . }})
  : request.kind.kind == 'CronJob' ? dyn({{ . }}).spec.jobTemplate.spec.template
  : dyn({{ . }}).spec.template)
{{- end }}

{{/* The rules for all that Kubernetes' own controllers make pods from. */}}
{{- define "berth.workloadRules" -}}
- apiGroups: [""]
  apiVersions: [v1]
  resources: [replicationcontrollers]
  operations: [CREATE, UPDATE]
- apiGroups: [apps]
  apiVersions: [v1]
  resources: [deployments, replicasets, statefulsets, daemonsets]
  operations: [CREATE, UPDATE]
- apiGroups: [batch]
  apiVersions: [v1]
  resources: [jobs, cronjobs]
  operations: [CREATE, UPDATE]
{{- end }}

{{/* CEL: whether the requester may pass on anyone's stamp. */}}
{{- define "berth.byTrustedController" -}}
{{- $users := list "system:kube-controller-manager" }}
{{- range list "deployment" "replicaset" "replication" "statefulset" "daemon-set" "job" "cronjob" }}
{{- $users = append $users (printf "system:serviceaccount:kube-system:%s-controller" .) }}
{{- end -}}
request.userInfo.username in {{ concat $users .Values.queues.trustedControllers | toJson }}
{{- end }}
