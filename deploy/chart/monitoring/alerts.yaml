# A rules file for Prometheus, and the source of the chart's PrometheusRule. See docs/monitoring.md.
# No rule names a job or a target's label, so they work however berth is scraped.
groups:
  - name: berth-scheduler
    rules:
      - alert: BerthSchedulerDown
        expr: absent(berth_scheduler_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No berth scheduler is in charge, or none is scraped.
          description: >-
            Its pods stay pending. Run `berth doctor`, and
            `kubectl get pods -A -l app.kubernetes.io/name=berth-scheduler`.

      - alert: BerthSchedulerCannotRead
        expr: max by (resource) (berth_api_resource_state{state=~"loading|forbidden|failing"}) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: berth's scheduler cannot read {{ $labels.resource }}.
          description: >-
            Pods that depend on them wait. Run `berth doctor` for a missing RBAC rule; the leader's
            /readyz has any other cause.

      - alert: BerthBindsFailing
        expr: >-
          sum(increase(berth_scheduler_binds_total{result!="bound"}[5m])) > 0
          and sum(increase(berth_scheduler_binds_total{result="bound"}[5m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Every Binding that berth sends fails.
          description: >-
            Pods that fit do not start. Run `kubectl get events -A --field-selector reason=FailedScheduling`
            for the API server's answer, and `berth doctor`.

      - alert: BerthQueueFileBad
        expr: max by (effect) (berth_queue_file_bad) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: berth's queue file is bad.
          description: >-
            {{ if eq $labels.effect "blocking" }}No pod is placed.{{ else }}The last good one is in
            force, but only until the leader changes.{{ end }} Run `berth queues` for the line.

      - alert: BerthGuaranteeNotMet
        expr: >-
          max by (queue) (berth_queue_oldest_wait_seconds) > 1800
          and on (queue) (
            berth_queue_held + (berth_queue_asked{resource=~".+/gpu"} > 0) <= berth_queue_guaranteed
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The queue {{ $labels.queue }} waits for GPUs that it is guaranteed.
          description: >-
            All that it asks for is within its guarantee. Run `berth queues {{ $labels.queue }}` for
            who waits, and `berth why` for what stands in the way.

  - name: berth-agent
    rules:
      - alert: BerthGPUsNotOffered
        expr: max by (node, vendor) (berth_gpu_stage_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has {{ $labels.vendor }} GPUs and does not offer them."
          description: >-
            Run `berth doctor`, or `kubectl describe node {{ $labels.node }}` for the condition GPUReady.

      - alert: BerthGPUWithdrawn
        expr: max by (node, uuid) (berth_gpu_state{state=~"faulty|quarantined"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The card {{ $labels.uuid }} of {{ $labels.node }} has a fault that lasts.
          description: >-
            It takes no new pods, and those on it are left running. Run
            `kubectl describe node {{ $labels.node }}` for the fault and its fix.

  - name: berth-operator
    rules:
      - alert: BerthOperatorDown
        expr: absent(berth_operator_leader == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No berth operator is in charge, or none is scraped.
          description: >-
            No new agent becomes ready, so upgrades stop. Run
            `kubectl get pods -A -l app.kubernetes.io/name=berth-operator`.

      # The other reasons pass by themselves, or are one node's trouble.
      - alert: BerthFleetStuck
        expr: >-
          max by (kind, namespace, name) (berth_fleet_reason{
            reason=~"Stalled|RolledBack|ApplyFailed|Unreadable|Unavailable|NodeClaimedTwice|NoCertificate"
          })
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} will not become ready by itself.
          description: >-
            Run `kubectl describe {{ $labels.kind }} {{ $labels.name }}{{ with $labels.namespace }} -n
            {{ . }}{{ end }}` for the nodes and the cause.
