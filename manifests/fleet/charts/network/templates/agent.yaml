apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: network-agent
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: network-agent}
  template:
    metadata:
      labels: {app: network-agent}
    spec:
      hostNetwork: true
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: main
          image: example.com/network-agent:1
          resources:
            requests: {cpu: 250m, memory: 512Mi}
