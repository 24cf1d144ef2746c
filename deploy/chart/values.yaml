image:
  # No registry hosts berth. Push what `make image` writes to your own, and name it here.
  repository: localhost/berth
  tag: "" # by default the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: [] # such as [{name: registry}]

# kubernetes, k3s, k0s or microk8s, for the kubelet's and the runtime's paths; or openshift, for an SCC.
platform: kubernetes

# Of the scheduler and the operator. By default the chart's own, which is high and preempts nothing.
priorityClassName: ""

scheduler:
  replicas: 2
  names: [berth] # the schedulerNames that it takes; the webhook routes to the first
  disable: [] # features to do without, such as dra or numa
  extraArgs: []
  resources: {requests: {cpu: 50m, memory: 128Mi}}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  podAnnotations: {}

webhook:
  enabled: true
  allNamespaces: false # otherwise only those labelled berth.dev/webhook=enabled
  failurePolicy: Ignore # Fail refuses GPU pods, and what would be stamped, while no scheduler answers

# The admission policies that guard berth's records, and keep each agent to its node.
policy:
  enabled: true
  # Who else may write HAMi's record on a pod: anyone, users such as
  # system:serviceaccount:kube-system:hami-scheduler, or, once HAMi is gone, nobody ([]).
  hamiAccounts: ["*"]

queues:
  # Stamp berth's pods, and the templates that they come from, with who submitted them. ACLs and
  # user limits need it. The stamp shows in the diffs of some GitOps tools.
  identity: false
  # Users, beside Kubernetes' own controllers, that may pass on anyone's stamp.
  trustedControllers: []
  config: # queues.yaml, as text or as a map, for the ConfigMap berth-config
  configNamespaces: [] # where else to look for it, such as YuniKorn's namespace
  migratingFrom: [] # the schedulerNames that berth takes over from, such as [yunikorn]
  enqueuePodGroups: true
  rest:
    listen: "" # HOST:PORT or "off", for YuniKorn's REST API; by default, on loopback

operator:
  enabled: true # false installs the scheduler alone, with no fleet
  replicas: 2 # so that one outlasts an upgrade to a broken image
  extraArgs: []
  resources: {requests: {cpu: 10m, memory: 64Mi}}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  podAnnotations: {}

# The GPUFleet named default. Beside `enabled` it takes every field of a GPUFleet's spec.
fleet:
  enabled: true
  sharing:
    enabled: false
  # Publish NodeResourceTopology, and give the agents that right. The CRD is not part of the chart.
  topology:
    enabled: false

# Serve AMD's DeviceConfig resources in these namespaces, which must exist.
deviceConfigs:
  enabled: false
  namespaces: [kube-amd-gpu]

# The first two need the Prometheus Operator's CRDs. Their labels are for your Prometheus to select
# them by, such as {release: kube-prometheus-stack}.
monitoring:
  serviceMonitor: # for the scheduler and the operator, with a PodMonitor for the agents
    enabled: false
    labels: {}
    interval: "" # by default Prometheus' own
  rules:
    enabled: false
    labels: {}
    disable: [] # alerts to do without, such as BerthGuaranteeNotMet
  dashboard: # a ConfigMap, for Grafana's sidecar
    enabled: false
    namespace: "" # by default the release's
    labels: {grafana_dashboard: "1"}
    annotations: {} # such as {grafana_folder: GPUs}
