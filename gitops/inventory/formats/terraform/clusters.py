"""Finds the name of the cluster that a Terraform resource makes pools for."""

import re
from collections.abc import Iterable, Iterator
from typing import Final

from gitops.inventory.builder import PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.formats.terraform.resources import TerraformResource

_TYPES: Final = ("aws_eks_cluster", "azurerm_kubernetes_cluster", "google_container_cluster")
_SOURCE: Final = re.compile(r"(?i)\b(eks|kubernetes-engine|aks)\b(?!.*(group|pool|profile))")
_TAG: Final = re.compile(r"(?:kubernetes|k8s)\.io/cluster/(.+)")
_ADDRESS: Final = re.compile(r'\$\{(\w+)\.([-\w]+)(?:\["?([^]"]*)"?\])?\.[\w.]+\}')


class Clusters:
    """The resources and module calls of one root module that make a cluster."""

    def __init__(self, resources: Iterable[TerraformResource]) -> None:
        self._clusters = list(filter(_makes_cluster, resources))

    def assigned(
        self, resource: TerraformResource, made: Iterable[PoolBuilder | Field]
    ) -> Iterator[PoolBuilder | Field]:
        """What a resource makes, with its cluster given to each pool."""
        for one in made:
            if isinstance(one, PoolBuilder):
                one.set(cluster=self._named_by(resource))
            yield one

    def _named_by(self, resource: TerraformResource) -> str | None:
        written = _written(resource)
        if found := _ADDRESS.fullmatch(written):
            type, label, key = found.groups()
            meant = [
                one
                for one in self._clusters
                if one.name == label
                and key in (None, one.key)
                and type == (one.type if one.type in _TYPES else "module")
            ]
            meant = [one for one in meant if one.module == resource.module] or meant
            # Unless exactly one is found, the reference may be to any cluster.
            written = _written(meant[0]) if len(meant) == 1 else ""
        # An id ends in the name.
        return re.sub(r".*/(?![^{]*\})", "", written) or None


def _written(resource: TerraformResource) -> str:
    values = resource.values
    name = values["cluster_name"] | values["kubernetes_cluster_id"] | values["cluster"]
    if _makes_cluster(resource):
        name |= values["name"]
    tags = (_TAG.fullmatch(_scalar(tag["key"])) for tag in values["tag"].entries())
    return _scalar(name) or next((found[1] for found in tags if found), "")


def _makes_cluster(resource: TerraformResource) -> bool:
    is_call = resource.type == resource.name
    return resource.type in _TYPES or (
        is_call and bool(_SOURCE.search(_scalar(resource.values["source"])))
    )


def _scalar(field: Field) -> str:
    return "" if isinstance(field.value, dict | list) else field.written
