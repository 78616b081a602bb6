"""kOps instance groups, with what their Cluster adds."""

from collections.abc import Callable, Sequence
from functools import partial

from gitops.inventory.builder import Builders, PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.formats import eks

_ROLES = {"master": "control-plane", "controlplane": "control-plane", "apiserver": "api-server"}


def reader(documents: Sequence[Field]) -> Callable[[Field], Builders]:
    return partial(_read, clusters=[one for one in documents if one["kind"].text == "Cluster"])


def _read(group: Field, clusters: Sequence[Field]) -> Builders:
    spec = group["spec"]
    role = spec["role"].word.replace("-", "")
    if group["kind"].text != "InstanceGroup" or role == "bastion":
        return
    cluster = _cluster(group, clusters)
    builder = PoolBuilder.named(group["metadata.name"], group["metadata.name"].written, "kops")
    builder.on("kops", *([_ROLES[role]] if role in _ROLES else []))
    if role not in _ROLES:
        builder.label("node-role.kubernetes.io/node", "")
    kubelets = [cluster["kubelet"], spec["kubelet"]]
    if _ROLES.get(role) == "control-plane":
        kubelets.append(cluster["masterKubelet"] | cluster["controlPlaneKubelet"])
    builder.taints(spec["taints"])
    for kubelet in kubelets:
        builder.taints(kubelet["taints"])
    builder.labels(cluster["nodeLabels"])
    builder.labels(spec["nodeLabels"])
    _machines(builder, spec)
    _nvidia(builder, spec, cluster)
    builder.size(spec["minSize"], spec["maxSize"])
    yield builder


def _cluster(group: Field, clusters: Sequence[Field]) -> Field:
    """The spec of the group's Cluster. It is empty if that is not among the documents."""
    name = group["metadata.labels"].key("kops.k8s.io/cluster").written
    for cluster in clusters:
        if name in ("", cluster["metadata.name"].written):
            return cluster["spec"]
    return group.holding(None)


def _machines(builder: PoolBuilder, spec: Field) -> None:
    mixed, machine = spec["mixedInstancesPolicy"], spec["machineType"]
    named = (
        machine if machine.unknown else machine.holding(machine.written.replace(",", " ").split())
    )
    builder.machines([] if mixed["instanceRequirements"] else [mixed["instances"] | named])
    builder.accelerators(spec["guestAccelerators"])
    builder.bid(spec["maxPrice"])
    if spec["maxPrice"] or spec["gcpProvisioningModel"].word == "spot":
        builder.set(capacity="spot")
    else:
        eks.spot_share(builder, mixed, ("onDemandAboveBase", "onDemandBase"))


def _nvidia(builder: PoolBuilder, spec: Field, cluster: Field) -> None:
    switches = [owner["containerd.nvidiaGPU.enabled"] for owner in (spec, cluster)]
    # kOps looks the GPU up on AWS alone, whose types are the ones with a dot.
    if not any("." in name for name in builder.pool.instance_types):
        return
    if any(switch.flag for switch in switches):
        builder.on("kops-nvidia")
    elif not cluster or any(switch.unknown for switch in switches):
        builder.on("kops-nvidia-undecided")
    if any(taint.key.startswith("nvidia.com/gpu") for taint in builder.pool.taints):
        builder.set(declined_taints=("nvidia.com/gpu",))
