"""Finds the name of the cluster that a Terraform resource makes pools for."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from gitops.inventory.field import Field

if TYPE_CHECKING:
    from gitops.inventory.formats.terraform.resources import TerraformResource

_CLUSTERS: Final = ("aws_eks_cluster", "azurerm_kubernetes_cluster", "google_container_cluster")
_CLUSTER_MODULE: Final = re.compile(
    r"(?i)\b(eks|kubernetes-engine|aks)\b(?!.*(group|pool|profile))"
)
_TAG: Final = re.compile(r"(?:kubernetes|k8s)\.io/cluster/(.+)")
_ADDRESS: Final = re.compile(r'\$\{(\w+)\.([-\w]+)(?:\["?([^]"]*)"?\])?\.[\w.]+\}')


def cluster_of(resource: "TerraformResource", others: Sequence["TerraformResource"]) -> str | None:
    values = resource.values
    name = values["cluster_name"] | values["kubernetes_cluster_id"] | values["cluster"]
    if resource.type in _CLUSTERS or _makes_cluster(resource):
        name |= values["name"]
    written = _scalar(name) or _tagged(values)
    if found := _ADDRESS.fullmatch(written):
        type, label, key = found.groups()
        meant = [
            other
            for other in others
            if other.name == label
            and (other.type == type or (type == "module" and _makes_cluster(other)))
            and key in (None, other.key)
        ]
        meant = [other for other in meant if other.module == resource.module] or meant
        # Unless the name is found, the reference may be to any cluster.
        return cluster_of(meant[0], ()) if len(meant) == 1 else None
    # An id ends in the name.
    return re.sub(r".*/(?![^{]*\})", "", written) or None


def _makes_cluster(resource: "TerraformResource") -> bool:
    return resource.type == resource.name and bool(
        _CLUSTER_MODULE.search(_scalar(resource.values["source"]))
    )


def _tagged(group: Field) -> str:
    keys = (_scalar(tag["key"]) for tag in group["tag"].entries())
    return next((found[1] for key in keys if (found := _TAG.fullmatch(key))), "")


def _scalar(field: Field) -> str:
    return "" if isinstance(field.value, dict | list) else field.written
