apiVersion: acme.io/v1
kind: Monitor
metadata: {name: main}
spec:
  tolerations: [{key: acme.io/shared, operator: Exists}]
  agent:
    nodeSelector: {role: db}
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: DoesNotExist}]}]
