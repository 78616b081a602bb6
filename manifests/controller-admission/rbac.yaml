# Whoever may write a mutating policy can rewrite any object that is admitted, and no policy can
# narrow that: Kubernetes exempts policies from policies. Treat it as cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolsync-admission
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [get, list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: poolsync-admission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poolsync-admission}
subjects:
  - {kind: ServiceAccount, name: poolsync, namespace: poolsync-system}
