# The controller, with the rights that `admission: true` needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: poolsync}
resources:
  - ../controller
  - rbac.yaml
sortOptions: {order: fifo}
