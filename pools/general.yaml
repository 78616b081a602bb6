# yaml-language-server: $schema=../docs/schemas/pool.json
apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: general}
spec:
  instanceType: Standard_D4s_v5
  size: {min: 3, max: 10}
  cost: {hourly: 0.19}
  allocatable: {cpu: 3860m, memory: 12Gi}
