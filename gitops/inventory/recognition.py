"""Tells from its content which format a document or a file is in."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Final

from gitops.inventory.texts import documents, members
from gitops.inventory.unsupported import POOL_WORDS
from gitops.model.errors import InputError, Place
from gitops.model.pools import NATIVE, NODES
from gitops.yamledit.text import decode

_KINDS: Final[dict[str, tuple[str, tuple[str, ...]]]] = {
    "karpenter.sh": ("karpenter", ("NodePool", "Provisioner")),
    "machine.openshift.io": ("openshift", ("MachineSet",)),
    "autoscaling.openshift.io": ("openshift", ("MachineAutoscaler",)),
    "cloud.google.com": ("compute-class", ("ComputeClass",)),
    "eksctl.io": ("eksctl", ("ClusterConfig",)),
    "kops.k8s.io": ("kops", ("InstanceGroup", "Cluster")),
    "kops": ("kops", ("InstanceGroup", "Cluster")),
    "container.cnrm.cloud.google.com": (
        "config-connector",
        ("ContainerNodePool", "ContainerCluster"),
    ),
    "": (NODES, ("Node",)),
}
_CLUSTER_API_POOLS: Final = re.compile(
    r"Machine(Deployment|Set)|\w*MachinePool|KubeadmControlPlane"
)
_HCL_BLOCK: Final = re.compile(r'^(?:resource\s+"\w+"\s+"|module\s+"[^"\n]+"\s*\{)', re.MULTILINE)
_HCL_POOLS: Final = re.compile(
    r'^\s*resource\s+"?(?:aws_eks_(?:node_group|fargate_profile)|google_container_(?:cluster|node_pool)'
    r"|azurerm_kubernetes_cluster(?:_node_pool)?|aws_autoscaling_group)\b"
    r"|^\s*(?:(?:eks|self)_managed_node_groups|node_groups|worker_groups|node_pools|agents_size"
    r"|fargate_profiles|(?:cluster_)?compute_config)\s*[={]"
    r'|^\s*source\s*=\s*"[^"\n]*(?:node-group|node-pool)|kind\W+(?:NodePool|Provisioner|ComputeClass)\b',
    re.MULTILINE,
)
_WORTH_PARSING: Final = re.compile(
    rf"{POOL_WORDS.pattern}|poolsync\.dev|x-k8s\.io|machine\.openshift\.io|cnrm\.cloud"
    r"|ComputeClass|terraform_version|nodegroupName|fargateProfileName",
    re.MULTILINE,
)


def pool_format(data: bytes, file: str) -> str | None:
    """The format in which a file holds pools, or None. Most files are ruled out unparsed.

    It is one of poolsync, karpenter, openshift, compute-class, eksctl, kops, cluster-api,
    config-connector, terraform, terraform-json, aws, gcloud, az and nodes.
    What does not parse gives None.
    """
    try:
        text = decode(data, file)
        if file.endswith((".tf", ".tofu")):
            return "terraform" if _HCL_POOLS.search(text) else None
        if not _WORTH_PARSING.search(text):
            return None
        objects = [
            one.value for document in documents(text, Place(file)) for one in members(document)
        ]
    except InputError:
        return None
    return next((format for v in objects if (format := format_of(v)) and _is_pool(v, format)), None)


def is_hcl(text: str) -> bool:
    return bool(_HCL_BLOCK.search(text))


def nearest_kind(api_version: str, kind: str) -> str | None:
    """The pool's kind that this one is a misspelling of."""
    group = api_version.rpartition("/")[0]
    if not group or group not in _KINDS:
        return None
    kinds = {known.lower(): known for known in _KINDS[group][1]}
    return next((kinds[near] for near in get_close_matches(kind.lower(), kinds, cutoff=0.85)), None)


def format_of(value: Any) -> str | None:
    """The format whose reader takes this object, as a pool or as a part of one."""
    if not isinstance(value, dict):
        return None
    kind, version = value.get("kind"), str(value.get("apiVersion") or "")
    if not isinstance(kind, str) or not version:
        typed = get_close_matches(str(kind).lower(), ["pool"], cutoff=0.7)
        bare = kind is None and (value.keys() & {"metadata", "spec"} or "poolsync" in version)
        return _printed_by(value) or (NATIVE if typed or bare else None)
    group = version.rpartition("/")[0]
    if kind == "Pool" or (group == "poolsync.dev" and kind not in ("Config", "PoolSync")):
        return NATIVE
    if f".{group}".endswith(".cluster.x-k8s.io"):
        return "cluster-api"
    format, kinds = _KINDS.get(group, (None, ()))
    return format if kind in kinds else None


def _printed_by(value: Mapping[str, Any]) -> str | None:
    def within(key: str) -> Mapping[str, Any]:
        inner = value.get(key)
        return inner if isinstance(inner, dict) else {}

    if value.keys() & {"format_version", "terraform_version"}:
        return "terraform-json"
    if "nodegroupName" in value or "nodegroupName" in within("nodegroup"):
        return "aws"
    if "fargateProfileName" in value or "fargateProfileName" in within("fargateProfile"):
        return "aws"
    if "resourcesVpcConfig" in within("cluster"):
        return "aws"
    if "name" in value and ("machineType" in within("config") or "instanceGroupUrls" in value):
        return "gcloud"
    pools = value.get("nodePools")
    if isinstance(pools, list) and pools and all(format_of(pool) == "gcloud" for pool in pools):
        return "gcloud"
    azure = value.keys() | within("properties").keys()
    if "name" in value and ("agentPoolProfiles" in azure or "vmSize" in azure):
        return "az"
    return None


def _is_pool(value: Mapping[str, Any], format: str) -> bool:
    """Whether it is a pool itself, and not only something that a pool refers to."""
    kind, spec = str(value.get("kind")), value.get("spec")
    if format == "cluster-api":
        return bool(_CLUSTER_API_POOLS.fullmatch(kind)) or (
            isinstance(spec, dict) and "topology" in spec
        )
    if format == "terraform-json":
        return bool(re.search(r"node_(?:group|pool)|_(?:container|kubernetes)_cluster", str(value)))
    return kind == "Pool" if format == NATIVE else kind not in ("Cluster", "MachineAutoscaler")
