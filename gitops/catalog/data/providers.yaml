# What clouds and autoscalers add to a node on their own. Read from their documentation and
# source; none of it was checked on a live cloud.

additions:
  aks:
    - labels: {kubernetes.azure.com/agentpool: "{name}", agentpool: "{name}"}
      openLabels:
        - kubernetes.azure.com/cluster
        - kubernetes.azure.com/mode
        - kubernetes.azure.com/role
        - kubernetes.azure.com/os-sku
    - when: {capacity: spot}
      taints: ["kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]
      labels: {kubernetes.azure.com/priority: spot, kubernetes.azure.com/scalesetpriority: spot}
    - when: {vendor: nvidia}
      labels: {kubernetes.azure.com/accelerator: nvidia, accelerator: nvidia}
    # A Pool that stands for one of Karpenter's.
    - when: {vendor: nvidia}
      whenLabelled: {karpenter.sh/nodepool: "*"}
      labels: {karpenter.azure.com/sku-gpu-manufacturer: nvidia}
      openLabels: [karpenter.azure.com/sku-gpu-name, karpenter.azure.com/sku-gpu-count]

  eks:
    - labels: {eks.amazonaws.com/nodegroup: "{name}"}
      openLabels: [eks.amazonaws.com/capacityType]
    - when: {capacity: spot}
      labels: {eks.amazonaws.com/capacityType: SPOT}
    - when: {capacity: on-demand}
      labels: {eks.amazonaws.com/capacityType: ON_DEMAND}
    - when: {vendor: nvidia}
      whenLabelled: {karpenter.sh/nodepool: "*"}
      labels: {karpenter.k8s.aws/instance-gpu-manufacturer: nvidia}
      openLabels: [karpenter.k8s.aws/instance-gpu-name, karpenter.k8s.aws/instance-gpu-count]

  gke:
    - labels:
        cloud.google.com/gke-nodepool: "{name}"
        cloud.google.com/machine-family: "{family}"
      openLabels: [cloud.google.com/gke-os-distribution]
      # With Workload Identity, which the cluster may turn on for all its pools.
      possibleLabels: [iam.gke.io/gke-metadata-server-enabled]
    - when: {family: custom}
      labels: {cloud.google.com/machine-family: n1}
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
      possibleLabels: [cloud.google.com/gke-accelerator-count]
    - when: {vendor: nvidia, model: nvidia-*}
      labels: {cloud.google.com/gke-accelerator: "{model}"}
    # The rest are conditional because only third parties describe them.
    - when: {vendor: google}
      conditionalTaints: ["google.com/tpu=present:NoSchedule"]
      openLabels: [cloud.google.com/gke-tpu-accelerator, cloud.google.com/gke-tpu-topology]
    - when: {os: windows}
      conditionalTaints: ["node.kubernetes.io/os=windows:NoSchedule"]
    - whenLabelled: {sandbox.gke.io/runtime: gvisor}
      conditionalTaints: ["sandbox.gke.io/runtime=gvisor:NoSchedule"]
    - whenLabelled: {cloud.google.com/compute-class: "*"}
      conditionalTaints: ["cloud.google.com/compute-class={value}:NoSchedule"]

  # The node pools that GKE makes for a ComputeClass. The cluster's default class has no taint.
  gke-compute-class:
    - whenLabelled: {cloud.google.com/compute-class: "*"}
      taints: ["cloud.google.com/compute-class={value}:NoSchedule"]

  eks-fargate:
    - labels: {eks.amazonaws.com/compute-type: fargate}
      taints: ["eks.amazonaws.com/compute-type=fargate:NoSchedule"]

  virtual-kubelet:
    - labels: {type: virtual-kubelet}

  eksctl:
    - labels: {alpha.eksctl.io/nodegroup-name: "{name}"}

  karpenter:
    - labels:
        karpenter.sh/nodepool: "{name}"
        karpenter.sh/capacity-type: "{capacity}"
        karpenter.sh/registered: "true"
        karpenter.sh/initialized: "true"

  karpenter-provisioner:
    - labels:
        karpenter.sh/provisioner-name: "{name}"
        karpenter.sh/capacity-type: "{capacity}"
        karpenter.sh/initialized: "true"

  karpenter-azure:
    - labels: {kubernetes.azure.com/mode: user, kubernetes.azure.com/role: agent}
      openLabels:
        - kubernetes.azure.com/cluster
        - kubernetes.azure.com/priority
        - kubernetes.azure.com/os-sku
      possibleLabels: [kubernetes.azure.com/ebpf-dataplane, kubernetes.azure.com/podnetwork-type]
    - when: {capacity: spot}
      labels: {kubernetes.azure.com/priority: spot}
    - when: {capacity: on-demand}
      labels: {kubernetes.azure.com/priority: regular}

  eks-auto-mode:
    - labels: {eks.amazonaws.com/compute-type: auto}

  # Auto Mode's built-in pool of that name.
  eks-auto-mode-system:
    - taints: ["CriticalAddonsOnly:NoSchedule"]

  kops:
    - labels: {kops.k8s.io/instancegroup: "{name}"}

  # With NVIDIA support turned on.
  kops-nvidia:
    - when: {vendor: nvidia}
      labels: {kops.k8s.io/gpu: "1"}
      taints: ["nvidia.com/gpu:NoSchedule"]

  # Where the files do not say whether it is.
  kops-nvidia-undecided:
    - when: {vendor: nvidia}
      openLabels: [kops.k8s.io/gpu]
      conditionalTaints: ["nvidia.com/gpu:NoSchedule"]

  control-plane:
    - labels: {node-role.kubernetes.io/control-plane: ""}
      taints: ["node-role.kubernetes.io/control-plane:NoSchedule"]

  api-server:
    - labels: {node-role.kubernetes.io/api-server: ""}
      taints: ["node-role.kubernetes.io/api-server:NoSchedule"]

  # A kubelet with --cloud-provider=external.
  external-cloud-provider:
    - taints: ["node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule"]

# The labels that name a node's pool. The first that a node has counts.
poolNameLabels:
  - {key: karpenter.sh/nodepool, platform: karpenter}
  - {key: karpenter.sh/provisioner-name, platform: karpenter}
  - {key: alpha.eksctl.io/nodegroup-name, platform: eks}
  - {key: eks.amazonaws.com/nodegroup, platform: eks}
  - {key: cloud.google.com/gke-nodepool, platform: gke}
  - {key: kubernetes.azure.com/agentpool, platform: aks}
  - {key: agentpool, platform: aks}
  - {key: kops.k8s.io/instancegroup, platform: kops}
  - {key: doks.digitalocean.com/node-pool, platform: doks}
  - {key: lke.linode.com/pool-id, platform: lke}
  - {key: k8s.scaleway.com/pool-name, platform: kapsule}
  - {key: worker.gardener.cloud/pool, platform: gardener}

# Label keys that only a provider's nodes have.
providerLabels:
  eks: [eks.amazonaws.com/*, alpha.eksctl.io/*, karpenter.k8s.aws/*]
  gke: [cloud.google.com/gke-*]
  aks: [kubernetes.azure.com/cluster, kubernetes.azure.com/agentpool]

# Labels, as key=value, that say how a node was bought.
capacityLabels:
  karpenter.sh/capacity-type=spot: spot
  karpenter.sh/capacity-type=on-demand: on-demand
  karpenter.sh/capacity-type=reserved: reserved
  eks.amazonaws.com/capacityType=SPOT: spot
  eks.amazonaws.com/capacityType=ON_DEMAND: on-demand
  node-lifecycle=spot: spot
  node-lifecycle=on-demand: on-demand
  node-role.kubernetes.io/spot-worker=true: spot
  cloud.google.com/gke-spot=true: spot
  cloud.google.com/gke-preemptible=true: preemptible
  cloud.google.com/gke-provisioning=standard: on-demand
  kubernetes.azure.com/priority=spot: spot
  kubernetes.azure.com/priority=regular: on-demand
  kubernetes.azure.com/scalesetpriority=spot: spot

# Temporary even where they are written among the lasting taints. A workload removes them.
startupTaints:
  - "*/agent-not-ready"
  - agent.datadoghq.com/not-ready
  - cni.istio.io/not-ready
  - NodeReadiness  # Kuma's
  - nodewright.nvidia.com
  - skyhook.nvidia.com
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
  - node.gardener.cloud/critical-components-not-ready
  - node.kubernetes.io/not-ready
  - node.kubernetes.io/unreachable
  - node.kubernetes.io/network-unavailable

# What happens to one node, as key=value. They say nothing about its pool.
conditionTaints:
  - node.kubernetes.io/unschedulable=*
  - node.kubernetes.io/*-pressure=*
  - node.kubernetes.io/out-of-service=*
  - eks.amazonaws.com/nodegroup=unschedulable
  - aws-node-termination-handler/*
  - cloud.google.com/impending-node-termination=*
  - remediator.kubernetes.azure.com/*
  - weave.works/kured-node-reboot=*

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
