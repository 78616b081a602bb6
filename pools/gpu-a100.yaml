# yaml-language-server: $schema=../docs/schemas/pool.json
apiVersion: poolsync.dev/v1
kind: Pool
metadata: {name: gpu-a100}
spec:
  instanceType: Standard_ND96asr_v4
  taints: [nvidia.com/gpu=present:NoSchedule]
  gpu: {vendor: nvidia, model: A100, count: 8}
  size: {min: 0, max: 4}
  cost: {hourly: 27.20}
  allocatable: {cpu: 95, memory: 860Gi}
