"""eksctl's ClusterConfig."""

import re

from gitops.inventory.builder import Draft, Read
from gitops.inventory.field import Field
from gitops.inventory.formats import eks
from gitops.model.pools import Gpu
from gitops.model.selectors import Label

_DEFAULT_TYPE = "m5.large"
_GPU_TAG = "k8s.io/cluster-autoscaler/node-template/resources/nvidia.com/gpu"
_OWN_VARIABLES = re.compile(r"\$\{?NODE_(?:TAINTS|LABELS)\}?")
"""eksctl sets these, on the node, to the group's own taints and labels."""


def read(config: Field) -> Read:
    for key in ("nodeGroups", "managedNodeGroups"):
        for index, group in enumerate(config[key].entries()):
            draft = Draft.named(group["name"], f"{key}-{index}", "eksctl", "eks")
            draft.on("eksctl", *(["eks"] if key == "managedNodeGroups" else []))
            draft.label("alpha.eksctl.io/cluster-name", _cluster(config))
            _scheduling(draft, group)
            _machines(draft, group)
            draft.size(group["minSize"], group["maxSize"], group["desiredCapacity"])
            if not group["propagateASGTags"].flag:
                draft.autoscaler_tags(group["tags"])
            yield draft
    if config["autoModeConfig.enabled"]:
        yield from eks.auto_mode(config["autoModeConfig"], "eksctl", ("general-purpose", "system"))


def _cluster(config: Field) -> str | Label:
    return config["metadata.name"].text or Label()


def _scheduling(draft: Draft, group: Field) -> None:
    draft.labels(group["labels"])
    draft.taints(group["taints"])
    draft.taints(group["kubeletExtraConfig.registerWithTaints"])
    draft.taints(group["bottlerocket.settings.kubernetes.node-taints"])
    script = group["overrideBootstrapCommand"]
    draft.user_data(script.holding(_OWN_VARIABLES.sub("", script.written)))


def _machines(draft: Draft, group: Field) -> None:
    mixed, selector = group["instancesDistribution"], group["instanceSelector"]
    types = mixed["instanceTypes"] | group["instanceTypes"] | group["instanceType"]
    draft.machines([types], None if selector or group["launchTemplate"] else _DEFAULT_TYPE)
    eks.image(draft, group["amiFamily"])
    if selector and not types:
        _selected(draft, selector)
    model = draft.pool.labels.get("k8s.amazonaws.com/accelerator", "")
    count = group["tags"].key(_GPU_TAG).count
    if count or model.startswith("nvidia"):
        draft.set(gpu=Gpu("nvidia", model or None, count))
    if mixed:
        share, base = mixed["onDemandPercentageAboveBaseCapacity"], mixed["onDemandBaseCapacity"]
        eks.spot_share(draft, mixed, share, base)
        draft.bid(mixed["maxPrice"])
    elif not group["spot"].unknown:
        default = "spot" if group["spot"].flag else "on-demand"
        draft.capacity(group["instanceMarketOptions.marketType"], default)


def _selected(draft: Draft, selector: Field) -> None:
    if not selector["cpuArchitecture"].unknown:
        draft.set(arch="arm64" if selector["cpuArchitecture"].word == "arm64" else "amd64")
    if gpus := selector["gpus"].count:
        draft.set(gpu=Gpu("nvidia", None, gpus))
    elif devices := selector["neuron_devices"].count:
        draft.set(gpu=Gpu("aws", None, devices))
    elif gpus == 0:
        draft.set(gpu_unknown=False)
