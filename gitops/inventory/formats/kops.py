"""kOps instance groups, with what their Cluster adds."""

from collections.abc import Callable, Sequence
from functools import partial

from gitops.inventory.builder import Draft, Read
from gitops.inventory.field import Field
from gitops.inventory.formats import eks

_ROLES = {"master": "control-plane", "controlplane": "control-plane", "apiserver": "api-server"}


def reader(documents: Sequence[Field]) -> Callable[[Field], Read]:
    return partial(_read, clusters=[one for one in documents if one["kind"].text == "Cluster"])


def _read(group: Field, clusters: Sequence[Field]) -> Read:
    spec = group["spec"]
    role = spec["role"].word.replace("-", "")
    if group["kind"].text != "InstanceGroup" or role == "bastion":
        return
    cluster = _cluster(group, clusters)
    draft = Draft.named(group["metadata.name"], group["metadata.name"].written, "kops")
    draft.on("kops", *([_ROLES[role]] if role in _ROLES else []))
    if role not in _ROLES:
        draft.label("node-role.kubernetes.io/node", "")
    kubelets = [cluster["kubelet"], spec["kubelet"]]
    if _ROLES.get(role) == "control-plane":
        kubelets.append(cluster["masterKubelet"] | cluster["controlPlaneKubelet"])
    draft.taints(spec["taints"])
    for kubelet in kubelets:
        draft.taints(kubelet["taints"])
    draft.labels(cluster["nodeLabels"])
    draft.labels(spec["nodeLabels"])
    _machines(draft, spec)
    _nvidia(draft, spec, cluster)
    draft.size(spec["minSize"], spec["maxSize"])
    yield draft


def _cluster(group: Field, clusters: Sequence[Field]) -> Field:
    """The spec of the group's Cluster. It is empty if that is not among the documents."""
    name = group["metadata.labels"].key("kops.k8s.io/cluster").written
    for cluster in clusters:
        if name in ("", cluster["metadata.name"].written):
            return cluster["spec"]
    return group.holding(None)


def _machines(draft: Draft, spec: Field) -> None:
    mixed, machine = spec["mixedInstancesPolicy"], spec["machineType"]
    named = (
        machine if machine.unknown else machine.holding(machine.written.replace(",", " ").split())
    )
    draft.machines([] if mixed["instanceRequirements"] else [mixed["instances"] | named])
    draft.accelerators(spec["guestAccelerators"])
    draft.bid(spec["maxPrice"])
    if spec["maxPrice"] or spec["gcpProvisioningModel"].word == "spot":
        draft.set(capacity="spot")
    else:
        eks.spot_share(draft, mixed, mixed["onDemandAboveBase"], mixed["onDemandBase"])


def _nvidia(draft: Draft, spec: Field, cluster: Field) -> None:
    switches = [owner["containerd.nvidiaGPU.enabled"] for owner in (spec, cluster)]
    # kOps looks the GPU up on AWS alone, whose types are the ones with a dot.
    if not any("." in name for name in draft.pool.instance_types):
        return
    if any(switch.flag for switch in switches):
        draft.on("kops-nvidia")
    elif not cluster or any(switch.unknown for switch in switches):
        draft.on("kops-nvidia-undecided")
    if any(taint.key.startswith("nvidia.com/gpu") for taint in draft.pool.taints):
        draft.set(declined_taints=("nvidia.com/gpu",))
