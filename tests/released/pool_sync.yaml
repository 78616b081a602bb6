# Every key of the released format, none at its default.
apiVersion: poolsync.dev/v1
kind: PoolSync
metadata:
  name: fleet
  namespace: system
  annotations: {poolsync.dev/requested-at: now}
spec:
  git:
    url: https://git.example.com/team/fleet.git
    branch: stable
    path: clusters/prod
    secretRef: {name: git}
    verify:
      secretRef: {name: signers}
    forge: {kind: gitlab, apiUrl: "https://git.example.com/api/v4", project: team/fleet}
  cluster: prod
  interval: 1h30m
  writeBack: direct
  live: all
  admission: true
  suspend: true
status:
  observedGeneration: 1
  conditions:
    - type: Ready
      status: "True"
      reason: Succeeded
      message: In sync.
      observedGeneration: 1
      lastTransitionTime: "2026-01-01T00:00:00Z"
  attemptedRevision: ccc
  appliedRevision: bbb
  completeRevision: aaa
  proposal: {branch: poolsync/fleet, commit: ddd, url: "https://git.example.com/team/fleet/1"}
  patched: [{daemonSet: system/agent, taints: ["dedicated=db:NoSchedule"], count: 2}]
  errors: 1
  warnings: 0
  findings:
    - {code: gap, severity: error, workload: DaemonSet system/agent, place: "a.yaml:1", message: A gap.}
  lastHandledRequest: now
  relayedWebhook: "2026-01-01T00:00:00Z"
