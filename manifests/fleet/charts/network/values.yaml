tolerations:
  - operator: Exists
operator:
  replicas: 1
  tolerations:
    - operator: Exists
