apiVersion: apps/v1
kind: Deployment
metadata:
  name: nfd-master
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: nfd-master}
  template:
    metadata:
      labels: {app: nfd-master}
    spec:
      {{- with .Values.master.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: main
          image: example.com/nfd-master:1
