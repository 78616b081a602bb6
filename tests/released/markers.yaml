# No pool needs any of these entries. Only the marked ones are poolsync's to remove.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: system}
spec:
  template:
    spec:
      tolerations:
        - key: as-written  # poolsync
          operator: Exists
          effect: NoSchedule
        - {key: on-one-line, operator: Exists}  # poolsync
        - {key: with-a-note, operator: Exists} # poolsync: for the old pool
        - {key: after-a-note, operator: Exists}  # see the runbook # poolsync
        - {key: unmarked, operator: Exists}
        - {key: another-word, operator: Exists}  # poolsynced
      containers: [{name: main, image: example.com/main:1}]
