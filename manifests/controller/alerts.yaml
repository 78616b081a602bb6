# A Prometheus rule file, which kustomize does not apply. With the Prometheus operator, it is the
# spec of a PrometheusRule.
groups:
  - name: poolsync
    rules:
      - alert: PoolsyncHasNoLeader
        expr: absent(poolsync_leader == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No poolsync replica holds the Lease, so nothing is enforced.
          description: Read the logs of the Deployment poolsync.
      - alert: PoolsyncNotReady
        expr: max by (namespace, name) (poolsync_ready) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: PoolSync {{ $labels.name }} has not been ready for 30 minutes.
          description: kubectl get poolsync --all-namespaces gives the reason.
      - alert: PoolsyncCannotReachGit
        expr: sum by (namespace, name) (increase(poolsync_git_failures_total[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: PoolSync {{ $labels.name }} keeps failing to fetch or to write back.
          description: The last good plan is still enforced, but new pools may go unseen.
      - alert: PoolsyncRolloutStalled
        # Only the leader has the metric, so look back over the time between two leaders.
        expr: max by (namespace, name) (last_over_time(poolsync_stalled_rollouts[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A DaemonSet that PoolSync {{ $labels.name }} patched has not finished rolling out.
          description: The condition RolloutStalled names it. Look at its pods.
      - alert: PoolsyncGap
        expr: >-
          sum by (namespace, name) (max by (namespace, name, code)
          (poolsync_findings{code=~"gap|unschedulable|drift|not-propagated"})) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Workloads of PoolSync {{ $labels.name }} miss pools, or have drifted from git.
          description: See status.findings, and merge status.proposal if there is one.
      - alert: PoolsyncLeak
        expr: max by (namespace, name) (poolsync_findings{code="leak", severity="error"}) > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Services of PoolSync {{ $labels.name }} can land on dedicated pools.
          description: Each can keep a costly node from being scaled down. See status.findings.
      - alert: PoolsyncUnjudged
        expr: max by (namespace, name) (poolsync_findings{code="unjudged"}) > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: PoolSync {{ $labels.name }} has not judged something that may put pods on nodes.
          description: See status.findings. Write the rule that it prints, or accept the finding.
      - alert: PoolsyncPatchReverted
        expr: max by (namespace, name) (poolsync_findings{code="reverted"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: PoolSync {{ $labels.name }} gave up on a patch that keeps being undone.
          description: Fix the toleration where the DaemonSet's owner reads it. See status.findings.
