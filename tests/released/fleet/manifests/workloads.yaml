apiVersion: apps/v1
kind: DaemonSet
metadata: {name: on-gpu, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: on-keep, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: on-general, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: on-ignore, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: npu-plugin, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: by-image, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/acme/device-plugin:1}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: backup, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: system}
spec:
  template:
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: main, image: example.com/main:1}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer, namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: "${team}-${tier}", namespace: system}
spec:
  template:
    spec:
      containers: [{name: main, image: example.com/main:1, resources: {requests: {cpu: 100m, memory: 64Mi}}}]
