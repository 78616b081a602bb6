"""Tells which cluster a pool is for, since the same files may make the pools of several."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Final, TypeVar

from gitops.config.settings import ClusterConfig
from gitops.inventory.builder import PoolBuilder
from gitops.inventory.field import PLACEHOLDER, Field
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unjudged
from gitops.model.rules import flow_yaml
from gitops.model.wording import listed

T = TypeVar("T")

_NAMED_AT: Final = {
    "aws": ("nodegroup.clusterName", "fargateProfile.clusterName", "clusterName", "cluster.name"),
    "az": ("id",),
    "gcloud": ("selfLink",),
    "eksctl": ("metadata.name",),
    "config-connector": ("spec.clusterRef.name", "spec.clusterRef.external"),
    "cluster-api": ("spec.clusterName",),
}
_IN_ID: Final = re.compile(r"(?i).*/(?:managed)?clusters/([^/]+).*")


def in_its_cluster(found: T, document: Field, format: str) -> T:
    """Gives a pool the cluster that its document names."""
    if isinstance(found, PoolBuilder) and not found.pool.cluster:
        fields = [document[path] for path in _NAMED_AT.get(format, ())]
        if format == "kops":
            fields = [document["metadata.labels"].key("kops.k8s.io/cluster")]
        elif document.value.get("kind") in ("Cluster", "ContainerCluster"):
            fields = [document["spec.resourceID"], document["metadata.name"]]
        name = next((field.written for field in fields if field), "")
        found.set(cluster=_IN_ID.sub(r"\1", name) or None)
    return found


def of_other_clusters(builders: Sequence[PoolBuilder], config: ClusterConfig) -> set[PoolBuilder]:
    """A pool that names no cluster is for any.

    Without `poolsOf`, only another repository's pools are sorted, by the name in the config.
    """
    named = {builder: name for builder in builders if (name := builder.pool.cluster)}
    wanted = config.pools_of
    if wanted is None:
        named = {b: name for b, name in named.items() if config.is_foreign(str(b.pool.place))}
    names = sorted(set(named.values()))
    # A name that is all placeholder matches any, so it does not show that the cluster was found.
    telling = [name for name in names if re.search(r"[^\W_]", PLACEHOLDER.sub("", name))]
    free = [name for name in telling if not _is_anothers(name, config)]
    if wanted is None:
        if not config.name or (len({*map(_folded, telling)}) < 2 and free == telling):
            return set()
        wanted = (config.name,)
    lacking = [of for of in config.siblings_pools_of if not any(_may_be(n, of) for n in telling)]
    for one in wanted:
        if telling and one not in names and not any(_may_be(name, one) for name in telling):
            # A name that is more like another cluster's, which lacks pools too, is left to it.
            own = [n for n in free if get_close_matches(n, [one, *lacking], 1, cutoff=0) == [one]]
            likely = get_close_matches(one, own, 1, cutoff=0)
            way_out = (
                f"Say which cluster this is, as in poolsOf: {flow_yaml(likely[0])}"
                if likely
                else "List this cluster's own, or name another's with poolsOf."
            )
            message = f"the pools are for {listed(names, 12)}, and none is for {one}. {way_out}"
            raise InputError(message, config.place)
    others = {name for name in names if not any(_may_be(name, one) for one in wanted)}
    return {builder for builder, name in named.items() if name in others}


def near_misses(others: Iterable[PoolBuilder], config: ClusterConfig) -> Iterator[Finding]:
    """On pools that no cluster takes, though they may be this one's, as prod-green's are prod's."""
    if config.pools_of is not None or not config.name:
        return
    word = re.compile(rf"(?<![a-z]){re.escape(_folded(config.name))}(?![a-z])")
    names = sorted({str(one.pool.cluster) for one in others})
    if near := [n for n in names if word.search(_folded(n)) and not _is_anothers(n, config)]:
        yield unjudged(
            f"The pools of {listed(near)} were left out, and no cluster takes them. If they are "
            f"this one's, write poolsOf: {flow_yaml((config.name, *near))}. If not, write "
            f"poolsOf: {flow_yaml(config.name)}.",
            config.place,
        )


def _is_anothers(name: str, config: ClusterConfig) -> bool:
    return any(_may_be(name, one) for one in config.siblings_pools_of)


def _may_be(name: str, wanted: str) -> bool:
    """A placeholder in the name may stand for anything, unless it is asked for as written."""
    if PLACEHOLDER.search(wanted):
        return name == wanted
    known = _folded(PLACEHOLDER.sub("*", name))
    if "*" in known and re.search(r"[*?[]", wanted):
        return True
    return fnmatchcase(known, _folded(wanted)) or fnmatchcase(_folded(wanted), known)


def _folded(name: str) -> str:
    return name.lower().replace("_", "-")
