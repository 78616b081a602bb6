apiVersion: apps/v1
kind: Deployment
metadata:
  name: network-operator
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {app: network-operator}
  template:
    metadata:
      labels: {app: network-operator}
    spec:
      {{- with .Values.operator.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: main
          image: example.com/network-operator:1
