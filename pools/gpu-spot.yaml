# yaml-language-server: $schema=../docs/schemas/pool.json
apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: gpu-spot}
spec:
  provider: aks  # which taints every spot pool, though no file says so
  capacity: spot
  instanceType: Standard_NC4as_T4_v3
  taints: [nvidia.com/gpu=present:NoSchedule]
  gpu: {vendor: nvidia, model: T4, count: 1}
  size: {min: 0, max: 20}
  cost: {hourly: 0.16}
  allocatable: {cpu: 3860m, memory: 24Gi}
