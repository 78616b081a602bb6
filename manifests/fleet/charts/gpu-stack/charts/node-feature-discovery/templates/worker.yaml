apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nfd-worker
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: nfd-worker}
  template:
    metadata:
      labels: {app: nfd-worker}
    spec:
      {{- with .Values.worker.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: main
          image: example.com/nfd-worker:1
          resources:
            requests: {cpu: 20m, memory: 64Mi}
