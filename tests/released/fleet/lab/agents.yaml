apiVersion: apps/v1
kind: DaemonSet
metadata: {name: lab-agent, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: trials, namespace: argocd}
spec:
  generators: [{clusters: {}}]
  template:
    metadata: {name: "trials-{{name}}"}
    spec:
      destination: {name: "{{name}}", namespace: addons}
      source: {repoURL: "https://charts.example.com", chart: logs, targetRevision: 1.4.0}
