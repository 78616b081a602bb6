"""The kinds of object that define pools, where a cluster's own manifests deploy them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Final

from gitops.inventory.builder import PoolBuilder
from gitops.inventory.field import Field
from gitops.model.errors import Place
from gitops.model.pools import NODES, OWN_KINDS, Pool

OWN_FORMATS: Final = ("karpenter", "openshift", "compute-class")
"""Those of `OWN_KINDS`."""

_UNREAD: Final = {
    "deckhouse.io": ("NodeGroup",),
    "container.cnrm.cloud.google.com": ("ContainerNodePool",),
    "eks.services.k8s.aws": ("Nodegroup",),
    "containerservice.azure.com": ("ManagedClustersAgentPool",),
    "eks.aws.crossplane.io": ("NodeGroup",),
    **dict.fromkeys(("eks.aws.upbound.io", "eks.aws.m.upbound.io"), ("NodeGroup",)),
    **dict.fromkeys(("container.gcp.upbound.io", "container.gcp.m.upbound.io"), ("NodePool",)),
    **dict.fromkeys(
        ("containerservice.azure.upbound.io", "containerservice.azure.m.upbound.io"),
        ("KubernetesClusterNodePool",),
    ),
}
"""These have no reader, or may be for any cluster. Cluster API's are for others as a rule."""

POOL_KINDS: Final = OWN_KINDS | {(group, k) for group, kinds in _UNREAD.items() for k in kinds}


@dataclass(frozen=True, slots=True)
class DeployedPools:
    """Objects of `OWN_KINDS`, with their patches applied and their templates filled in."""

    objects: Sequence[Field] = ()
    made_from: Collection[str] = ()
    """The files whose own word on such a pool no longer counts, though they are listed."""
    listed: Sequence[Pool] = ()
    """The pools that there are without them."""
    seen_through: Collection[Place] = ()
    """The blocks of code that only look like pools, since theirs are among `objects`."""

    def adds(self, pool: Pool) -> bool:
        """Whether a pool is there only because it is deployed."""
        same = (one for one in self.listed if one.format == pool.format)
        known = pool.name in (one.name.rpartition("/")[2] for one in same)
        return bool(self.objects) and pool.format in OWN_FORMATS and not known


def outranked(listed: list[PoolBuilder], deployed: list[PoolBuilder]) -> list[PoolBuilder]:
    """All of them, but for a listed copy of a deployed pool, such as a saved render."""
    by_name = {builder.pool.name: builder for builder in deployed}
    kept = []
    for builder in listed:
        copy = builder.pool
        winner = by_name.get(copy.name)
        its_nodes = copy.format == NODES and copy.labels.get("karpenter.sh/nodepool") == copy.name
        if not winner or not (copy.format == winner.pool.format or its_nodes):
            kept.append(builder)
        elif copy.place and (differing := {*copy.taints} ^ {*winner.pool.taints}):
            message = (
                f"Pool {copy.name} has other taints here than at {winner.pool.place}, which is "
                "deployed and so counts. Bring this up to date, or take it out of pools."
            )
            winner.drift(message, tuple(sorted(differing, key=str)), copy.place)
    return [*kept, *deployed]
