# Asks for a GPU, and does not tolerate the taint that every GPU node has.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
  namespace: ml
spec:
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      containers:
        - name: main
          image: example.com/inference:1
          resources:
            limits: {nvidia.com/gpu: 1}
