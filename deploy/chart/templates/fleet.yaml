{{- if and .Values.operator.enabled .Values.fleet.enabled -}}
{{- $paths := dict
  "k3s" (dict "runtimeSocket" "/run/k3s/containerd/containerd.sock")
  "k0s" (dict "runtimeSocket" "/run/k0s/containerd.sock" "kubeletDir" "/var/lib/k0s/kubelet")
  "microk8s" (dict "runtimeSocket" "/var/snap/microk8s/common/run/containerd.sock"
                   "kubeletDir" "/var/snap/microk8s/common/var/lib/kubelet") -}}
{{- $spec := get $paths .Values.platform | default dict -}}
{{- $_ := set $spec "image" (include "berth.image" .) -}}
{{- $_ := set $spec "imagePullPolicy" .Values.image.pullPolicy -}}
{{- with .Values.imagePullSecrets }}{{ $_ := set $spec "imagePullSecrets" . }}{{ end -}}
{{- range $field, $value := omit .Values.fleet "enabled" }}{{ $_ := set $spec $field $value }}{{ end -}}
apiVersion: berth.dev/v1alpha1
kind: GPUFleet
metadata: {name: default}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
