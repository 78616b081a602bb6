apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: general}
spec:
  instanceType: m7g.large
  capacity: on-demand
  size: {min: 2, max: 10}
---
apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: db}
spec:
  instanceType: r7g.large
  capacity: on-demand
  labels: {role: db}
  taints: ["dedicated=db:NoSchedule"]
---
apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: npu}
spec:
  taints: ["acme.io/npu:NoSchedule"]
---
apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: old}
spec:
  taints: ["retired:NoSchedule"]
