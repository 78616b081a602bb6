apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: poolsync}
resources:
  - namespace.yaml
  - crd.yaml
  - guard.yaml
  - rbac.yaml
  - deployment.yaml
# The guard goes in before the right that it limits.
sortOptions: {order: fifo}
