tolerations:
  - {key: maintenance, operator: Exists}
