# yaml-language-server: $schema=docs/schemas/config.json
#
# A sample fleet, out of sync on purpose. `make demo` shows what poolsync makes of it.
apiVersion: poolsync.dev/v1
kind: Config
kubeVersion: "1.34"
pools: [pools/]
manifests: [manifests/fleet/]
releases:
  - name: gpu-stack
    namespace: gpu
    chart: manifests/fleet/charts/gpu-stack
    values: [manifests/fleet/values/gpu-stack.yaml]
  - name: network
    namespace: kube-system
    chart: manifests/fleet/charts/network
    values: [manifests/fleet/values/network.yaml]
  - name: node-exporter
    namespace: monitoring
    chart: manifests/fleet/charts/node-exporter
    values: [manifests/fleet/values/node-exporter.yaml]
