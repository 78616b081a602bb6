"""GKE's ComputeClass, whose priorities become node pools as pods ask for them."""

from collections.abc import Hashable

from gitops.catalog.machines import machine, only
from gitops.inventory.builder import Builders, PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.formats import gke
from gitops.model.findings import unjudged
from gitops.model.grouping import grouped
from gitops.model.pools import COMPUTE_CLASS_LABEL, Gpu
from gitops.model.selectors import ARCH_LABEL, Label

_FORMAT = "compute-class"
_CLUSTER_DEFAULT = "default"
_SPOT_LABEL = "cloud.google.com/gke-spot"
_FAMILY_LABEL = "cloud.google.com/machine-family"


def read(resource: Field) -> Builders:
    """Priorities that differ only in their machine or its price are one pool."""
    name, spec = resource["metadata.name"], resource["spec"]
    for misplaced in (spec["taints"], spec["nodePoolAutoCreation.taints"]):
        if misplaced and not misplaced.unknown:
            raise misplaced.error("is not where GKE reads it. Move it under spec.nodePoolConfig.")
    rules = spec["priorities"].entries() or [spec.holding(None)]
    existing = [rule for rule in rules if rule["nodepools"] and not rule.unknown]
    for pool in (pool for rule in existing for pool in rule["nodepools"].entries()):
        yield _existing(name, pool)
    switches = spec["nodePoolAutoCreation.enabled"], spec["autopilot.enabled"]
    creates = any(switch.flag or switch.unknown for switch in switches)
    made = [(number, rule) for number, rule in enumerate(rules, 1) if rule not in existing]
    if creates and spec["whenUnsatisfiable"].word == "scaleupanyway":
        made.append((len(rules) + 1, spec.holding(None)))
    for index, alike in enumerate(grouped((_shape(one[1]), one) for one in made).values()):
        # No class can have "_" in its name, whereas l4 and l4-2 may well be two classes.
        own = name.holding(f"{name.written}_{alike[0][0]}") if index else name
        builder = _builder(name, own)
        _configure(builder, spec["nodePoolConfig"], [rule for _, rule in alike])
        if not creates:  # Only an Autopilot cluster makes them all the same.
            builder.unless = lambda pool: pool.labels.get(COMPUTE_CLASS_LABEL) == name.written
        yield builder


def _builder(compute_class: Field, name: Field) -> PoolBuilder:
    builder = PoolBuilder.named(name, name.written, _FORMAT, "gke")
    builder.on("gke", "gke-compute-class")
    builder.set(generated_name=True)
    if compute_class.unknown:
        builder.doubt(compute_class.unknown, compute_class.place)
    elif compute_class.written == _CLUSTER_DEFAULT:
        builder.label(COMPUTE_CLASS_LABEL, Label(frozenset([_CLUSTER_DEFAULT]), always=False))
    else:
        builder.label(COMPUTE_CLASS_LABEL, compute_class.written)
    return builder


def _existing(compute_class: Field, name: Field) -> PoolBuilder:
    """Stands in for a node pool that the class names, until a file describes it."""
    builder = _builder(compute_class, name)
    builder.set(generated_name=bool(name.unknown), labels_unknown=True, gpu_unknown=True)
    builder.unless = lambda pool: pool.name == builder.pool.name
    message = (
        f"ComputeClass {compute_class.written} uses the node pool {name.written}, which no file "
        "describes, so it may have further taints. List its file under pools, or write a Pool."
    )
    builder.warnings.append(unjudged(message, name.place))
    return builder


def _shape(rule: Field) -> Hashable:
    """What decides a node's taints, or which agents it needs."""
    known = machine(_machine_type(rule))
    hardware = (rule["gpu.type"].written, rule["tpu.type"].written, known and known.gpu)
    return repr((_arch(rule), hardware, rule["taints"].value, rule["nodeLabels"].value))


def _machine_type(rule: Field) -> str:
    """One that stands for its family, if it names none."""
    return rule["machineType"].written or f"{rule['machineFamily'].written or 'e2'}-standard-4"


def _arch(rule: Field) -> str | None:
    if rule["podFamily"].word.endswith("-arm") or rule["gpu.type"].word.startswith("nvidia-gb"):
        return "arm64"
    known = machine(_machine_type(rule))
    return known.arch if known else None


def _configure(builder: PoolBuilder, config: Field, rules: list[Field]) -> None:
    first = rules[0]
    for holder in (config, first):
        builder.labels(holder["nodeLabels"])
        builder.taints(holder["taints"])
    if config["taintConfig.architectureTaintBehavior"].word == "none":
        builder.set(declined_taints=(ARCH_LABEL,))
    if config["sandbox.type"].word == "gvisor":
        builder.label(gke.SANDBOX_LABEL, "gvisor")
    builder.set(arch=_arch(first), min_size=0)
    _machines(builder, rules)
    _accelerators(builder, rules)
    if not any(rule["spot"].unknown for rule in rules):
        bought = ("spot" if rule["spot"].flag else "on-demand" for rule in rules)
        builder.set(capacities=tuple(dict.fromkeys(bought)))
    if len(builder.pool.capacities) != 1:
        builder.label(_SPOT_LABEL, Label(frozenset(["true"]), always=False))


def _machines(builder: PoolBuilder, rules: list[Field]) -> None:
    if all(rule["machineType"] for rule in rules):
        builder.machines(rule["machineType"] for rule in rules)
        return
    known = machine(_machine_type(rules[0]))
    builder.set(gpu=known.gpu if known else None, gpu_unknown=known is None)
    families = {(r["machineFamily"] | r["machineType"]).word.partition("-")[0] for r in rules}
    if "" not in families:
        builder.label(_FAMILY_LABEL, only(families) or Label(frozenset(families)))


def _accelerators(builder: PoolBuilder, rules: list[Field]) -> None:
    for key, vendor in (("gpu", "nvidia"), ("tpu", "google")):
        if rules[0][key] and not rules[0][key].unknown:
            count = only(rule[key]["count"].count for rule in rules)
            builder.set(gpu=Gpu(vendor, rules[0][key]["type"].text, count), gpu_unknown=False)
    gpus = [rule["gpu"] for rule in rules]
    builder.set(
        gpu_shared=any(gpu["gpuSharing"] for gpu in gpus),
        declines_driver=any(gpu["driverVersion"].word == "autoinstall-disabled" for gpu in gpus),
    )
