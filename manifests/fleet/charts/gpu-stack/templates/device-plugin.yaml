apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-device-plugin
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app: nvidia-device-plugin}
  template:
    metadata:
      labels: {app: nvidia-device-plugin}
    spec:
      nodeSelector:
        feature.node.kubernetes.io/pci-10de.present: "true"
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: main
          image: example.com/nvidia-device-plugin:1
          resources:
            requests: {cpu: 50m, memory: 64Mi}
