# Every key of the released format.
apiVersion: poolsync.dev/v1
kind: Pool
metadata:
  name: gpu
  annotations: {owner: research}
spec:
  provider: aks
  instanceType: Standard_ND96asr_v4
  capacity: spot
  os: linux
  arch: amd64
  labels: {role: training, version: 1.10}
  taints:
    - nvidia.com/gpu=present:NoSchedule
    - {key: sku, value: a100, effect: NoExecute}
  startupTaints: ["acme.io/starting:NoSchedule"]
  gpu: {vendor: nvidia, model: A100, count: 8, opens: [sku]}
  size: {min: 1, max: 4}
  cost: {hourly: 27.20, currency: EUR}
  allocatable: {cpu: 3860m, memory: 12Gi}
  dedicated: true
