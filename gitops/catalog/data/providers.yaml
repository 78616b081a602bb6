# What clouds and autoscalers add to a node on their own. Read from their documentation and
# source; none of it was checked on a live cloud.

additions:
  aks:
    - labels: {kubernetes.azure.com/agentpool: "{name}", agentpool: "{name}"}
      openLabels: [kubernetes.azure.com/cluster, kubernetes.azure.com/mode]
    - when: {capacity: spot}
      taints: ["kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]
      labels: {kubernetes.azure.com/priority: spot, kubernetes.azure.com/scalesetpriority: spot}
    - when: {vendor: nvidia}
      labels: {kubernetes.azure.com/accelerator: nvidia, accelerator: nvidia}

  eks:
    - labels: {eks.amazonaws.com/nodegroup: "{name}"}
      openLabels: [eks.amazonaws.com/capacityType]
    - when: {capacity: spot}
      labels: {eks.amazonaws.com/capacityType: SPOT}
    - when: {capacity: on-demand}
      labels: {eks.amazonaws.com/capacityType: ON_DEMAND}

  gke:
    - labels: {cloud.google.com/gke-nodepool: "{name}"}
    - when: {capacity: spot}
      labels: {cloud.google.com/gke-spot: "true"}
    - when: {capacity: preemptible}
      labels: {cloud.google.com/gke-preemptible: "true"}
    - when: {arch: arm64}
      taints: ["kubernetes.io/arch=arm64:NoSchedule"]
    # Only if the cluster had a pool without GPUs when this one was made, which git cannot tell.
    - when: {vendor: nvidia}
      conditionalTaints: ["nvidia.com/gpu=present:NoSchedule"]
      openLabels: [cloud.google.com/gke-accelerator]
    - when: {vendor: nvidia, model: nvidia-*}
      labels: {cloud.google.com/gke-accelerator: "{model}"}
    # The next three are conditional because only third parties describe them.
    - when: {vendor: google}
      conditionalTaints: ["google.com/tpu=present:NoSchedule"]
      openLabels: [cloud.google.com/gke-tpu-accelerator, cloud.google.com/gke-tpu-topology]
    - when: {os: windows}
      conditionalTaints: ["node.kubernetes.io/os=windows:NoSchedule"]
    - whenLabelled: {sandbox.gke.io/runtime: gvisor}
      conditionalTaints: ["sandbox.gke.io/runtime=gvisor:NoSchedule"]

# Temporary even where they are written among the lasting taints. A workload removes them.
startupTaints:
  - "*/agent-not-ready"
  - cni.istio.io/not-ready
  - readiness.k8s.io/*
  - startup-taint.cluster-autoscaler.kubernetes.io/*
  - status-taint.cluster-autoscaler.kubernetes.io/*
  - ignore-taint.cluster-autoscaler.kubernetes.io/*

# Temporary too, and removed by the platform or with the node.
selfClearingTaints:
  - karpenter.sh/unregistered
  - karpenter.sh/disrupted
  - karpenter.sh/disruption
  - ToBeDeletedByClusterAutoscaler
  - DeletionCandidateOfClusterAutoscaler
  - node.cloudprovider.kubernetes.io/*
  - node.cluster.x-k8s.io/*
  - node.kubernetes.io/not-ready
  - node.kubernetes.io/unreachable
  - node.kubernetes.io/network-unavailable

architectureKeys: [arch, architecture, "*/arch", "*/architecture", arm64, "*/arm64", graviton]
architectureValues: [arm64, aarch64, arm, graviton, ppc64le, s390x, riscv64]

controlPlaneKeys:
  - node-role.kubernetes.io/control-plane
  - node-role.kubernetes.io/master
  - node-role.kubernetes.io/api-server

# Taints or labels, as key=value, of nodes on which no DaemonSet can run.
virtualNodeMarks:
  - eks.amazonaws.com/compute-type=fargate
  - virtual-kubelet.io/provider=*
  - type=virtual-kubelet
