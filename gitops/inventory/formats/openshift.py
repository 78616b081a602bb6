"""OpenShift's MachineSet, which makes nodes for the cluster that it stands in."""

from collections.abc import Iterable

from gitops.inventory.builder import Builders, PoolBuilder
from gitops.inventory.field import Field
from gitops.model.pools import Gpu
from gitops.model.selectors import ARCH_LABEL, OS_LABEL, Label

AUTOSCALER = "MachineAutoscaler"
_FORMAT = "openshift"
_WORKER = "node-role.kubernetes.io/worker"
_SIZE = "machine.openshift.io/cluster-api-autoscaler-node-group-{}-size"
_PROMISED_LABELS = "capacity.cluster-autoscaler.kubernetes.io/labels"


def read(resource: Field) -> Builders:
    name, template = resource["metadata.name"], resource["spec.template"]
    for holder in (resource["spec"], template, template["spec.metadata"]):
        if (misplaced := holder["taints"]) and not misplaced.unknown:
            raise misplaced.error("is not where OpenShift reads it. Move it to spec.template.spec.")
    builder = PoolBuilder.named(name, name.written, _FORMAT)
    # The node's MachineConfigPool decides this, by the user data that it starts with.
    builder.label(_WORKER, Label(always=False))
    if template["metadata.labels"].key("machine.openshift.io/os-id").word == "windows":
        builder.label(OS_LABEL, "windows")
    builder.label("node.openshift.io/os_id", Label())
    builder.labels(template["spec.metadata.labels"])
    builder.taints(template["spec.taints"])
    _machine(builder, template["spec.providerSpec.value"])
    _annotations(builder, resource["metadata.annotations"], resource["spec.replicas"])
    yield builder


def scale(builders: Iterable[PoolBuilder], autoscaler: Field) -> None:
    """A MachineAutoscaler decides the size of the MachineSet that it names."""
    spec = autoscaler["spec"]
    for builder in builders:
        if (builder.pool.format, builder.pool.name) == (
            _FORMAT,
            spec["scaleTargetRef.name"].written,
        ):
            builder.size(spec["minReplicas"], spec["maxReplicas"])


def _machine(builder: PoolBuilder, machine: Field) -> None:
    """Bare metal, vSphere and the like name no type, and may have any accelerator."""
    named = machine["instanceType"] | machine["vmSize"] | machine["machineType"]
    builder.machines([named])
    builder.accelerators(machine["gpus"])
    # An empty mapping asks for spot instances at any price.
    markets = [machine[key] for key in ("spotMarketOptions", "spotVMOptions")]
    market = (machine["marketType"] | machine["provisioningModel"]).word
    bids = any(one.value is not None for one in markets)
    if bids or market == "spot" or machine["preemptible"].flag:
        builder.label("machine.openshift.io/interruptible-instance", "")
        builder.set(capacity="spot")
        builder.bid((markets[0] | markets[1])["maxPrice"])
    elif named:
        builder.capacity(machine["marketType"])


def _annotations(builder: PoolBuilder, annotations: Field, replicas: Field) -> None:
    """What the autoscaler is told. It reads the template's labels and taints by itself."""
    least, most = (annotations.key(_SIZE.format(end)) for end in ("min", "max"))
    builder.size(least, most, replicas)
    pairs = (pair.partition("=") for pair in annotations.key(_PROMISED_LABELS).written.split(","))
    promised = {key.strip(): value.strip() for key, _, value in pairs if key}
    builder.set(template_labels=tuple(promised))
    if arch := promised.get(ARCH_LABEL):
        builder.set(arch=arch)
    count = annotations.key("machine.openshift.io/GPU").count
    if count and not builder.pool.gpu and not builder.pool.instance_types:
        builder.set(gpu=Gpu("nvidia", None, count))
