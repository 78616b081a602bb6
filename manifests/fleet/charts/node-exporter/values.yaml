tolerations:
  - {operator: Exists, effect: NoSchedule}
