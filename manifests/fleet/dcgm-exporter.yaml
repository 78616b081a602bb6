# CloudWatch's operator makes a DaemonSet of this, which reaches no GPU node.
apiVersion: cloudwatch.aws.amazon.com/v1alpha1
kind: DcgmExporter
metadata:
  name: dcgm-exporter
  namespace: monitoring
spec:
  image: example.com/dcgm-exporter:1
  nodeSelector:
    kubernetes.io/os: linux
