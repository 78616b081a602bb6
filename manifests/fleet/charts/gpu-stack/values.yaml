tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
