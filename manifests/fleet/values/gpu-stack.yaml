# Meant to let the whole stack onto spot nodes. It never reaches the labeller in the subchart.
tolerations:
  - {key: nvidia.com/gpu, operator: Exists}
  - {key: kubernetes.azure.com/scalesetpriority, operator: Exists}
