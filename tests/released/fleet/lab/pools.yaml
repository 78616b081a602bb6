apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: trial}
spec:
  taints: ["trial:NoSchedule"]
