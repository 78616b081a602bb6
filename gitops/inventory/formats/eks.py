"""EKS node groups, as the API, the AWS CLI and Terraform spell them."""

from gitops.inventory.builder import Draft, Read
from gitops.inventory.field import Field
from gitops.model.pools import Gpu
from gitops.model.selectors import Label

_DEFAULT_TYPE = "t3.medium"


def read_cli(document: Field) -> Read:
    if document["cluster"]:
        yield from auto_mode(document["cluster.computeConfig"], "aws")
        return
    group = document["nodegroup"] | document
    draft = Draft.named(group["nodegroupName"], "nodegroup", "aws", "eks")
    node_group(draft, group)
    draft.autoscaler_tags(group["tags"])
    yield draft


def node_group(draft: Draft, group: Field, template: Field | None = None) -> None:
    """`template` is its launch template, where that can be read."""
    types = group["instanceTypes"] | group["instanceType"]
    if template is not None:
        types |= template["instanceType"]
        draft.user_data(template["userData"])
    hidden = template is None and group["launchTemplate"]
    draft.machines([types], None if hidden else _DEFAULT_TYPE)
    draft.taints(group["taints"] | group["taint"])
    draft.labels(group["labels"])
    draft.capacity(group["capacityType"])
    scaling = group["scalingConfig"] | group["scaling"] | group
    draft.size(scaling["minSize"], scaling["maxSize"])
    image(draft, group["amiType"])


def image(draft: Draft, ami: Field) -> None:
    """What the name of an AMI type or family says."""
    if "windows" in ami.word:
        draft.set(os="windows")
    if "arm_64" in ami.word or "x86_64" in ami.word:
        draft.set(arch="arm64" if "arm_64" in ami.word else "amd64")
    if draft.pool.gpu_unknown and ami.word.endswith(("nvidia", "neuron")):
        draft.set(gpu=Gpu("nvidia" if ami.word.endswith("nvidia") else "aws"))


def spot_share(draft: Draft, distribution: Field, percentage: Field, base: Field) -> None:
    """An Auto Scaling group buys on demand unless its mixed-instances policy says otherwise."""
    if distribution.unknown or percentage.unknown or base.unknown:
        return
    share = 100 if percentage.count is None else percentage.count
    bought = {"on-demand": share > 0 or bool(base.count), "spot": share < 100}
    draft.set(capacities=tuple(capacity for capacity in bought if bought[capacity]))


def auto_mode(config: Field, format: str, default: tuple[str, ...] = ()) -> Read:
    """Auto Mode's built-in pools, which have no file."""
    if not config or config["enabled"].flag is False:
        return
    chosen = config["nodePools"]
    names = default if chosen.value is None else [entry.text for entry in chosen.entries()]
    for name in ("general-purpose", "system"):
        if name in names or None in names:
            draft = Draft.named(chosen.holding(name), name, format, "eks")
            draft.on("karpenter", "eks-auto-mode", f"eks-auto-mode-{name}")
            draft.label("eks.amazonaws.com/instance-gpu-*", None)
            draft.set(
                capacity="on-demand",
                arch=None if name == "system" else "amd64",
                open_labels=(*draft.pool.open_labels, ("eks.amazonaws.com/instance-*", Label())),
            )
            yield draft
