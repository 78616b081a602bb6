apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: addons, namespace: argocd}
spec:
  generators: [{clusters: {}}]
  template:
    metadata: {name: "addons-{{name}}"}
    spec:
      destination: {name: "{{name}}", namespace: addons}
      source: {repoURL: "https://charts.example.com", chart: logs, targetRevision: 1.4.0}
---
# For a cluster that no glob under `destinations` matches.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: elsewhere, namespace: argocd}
spec:
  destination: {name: elsewhere, namespace: addons}
  source: {repoURL: "https://charts.example.com", chart: logs, targetRevision: 1.4.0}
