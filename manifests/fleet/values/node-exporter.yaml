# Written for the first GPU pool. It replaced a default that covered every pool.
tolerations:
  - key: nvidia.com/gpu
    operator: Exists
