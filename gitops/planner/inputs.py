"""Reads each cluster's pools and sources, which depend on each other: a source may render pools."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from gitops.config.settings import ClusterConfig
from gitops.files.tree import Tree
from gitops.inventory.deployed import POOL_KINDS
from gitops.inventory.read import Inventory, read_inventory
from gitops.model.findings import Code, Finding
from gitops.model.workloads import LoadBalancer
from gitops.planner.deployed_pools import claims, with_deployed, with_feature_taints
from gitops.planner.options import Options, Progress
from gitops.render.renderer import Renderer
from gitops.sources.discovery.discover import Discovered, Discovery
from gitops.sources.side_by_side import ask
from gitops.sources.source import Reading, Source, read_source


@dataclass(frozen=True, slots=True)
class ClusterInputs:
    """One cluster's config, pools and sources. No edit changes them."""

    config: ClusterConfig
    inventory: Inventory
    discovered: Discovered
    live_balancers: tuple[LoadBalancer, ...] = field(default=(), kw_only=True)

    @property
    def name(self) -> str | None:
        return self.config.name

    def unseen(self, readings: Mapping[Source, Reading]) -> list[Finding]:
        """The findings on what it deploys and could not be looked into, which may hold pools."""
        own = (readings[source] for source in self.discovered.sources)
        failures = (found for reading in own for found in reading.problems)
        return [*self.discovered.problems, *failures]


def read_inputs(
    tree: Tree, configs: Sequence[ClusterConfig], renderer: Renderer, options: Options
) -> tuple[list[ClusterInputs], Mapping[Source, Reading]]:
    has_charts = any(config.releases for config in configs)
    with renderer.helm.version_asked_meanwhile() if has_charts else nullcontext():
        inventories = [read_inventory(tree, config) for config in configs]
    discovery = Discovery(tree, renderer, options.memo, POOL_KINDS)
    found = discovery.run(configs, lambda s: read_sources("Rendering", s, tree, options.progress))
    claimed = set().union(*map(claims, inventories, (discovered.pools for discovered in found)))
    clusters = []
    for config, inventory, discovered in zip(configs, inventories, found, strict=True):
        objects, seen = discovered.pools, discovered.seen_through
        if objects or seen:
            inventory = with_deployed(tree, config, inventory, objects, claimed, seen)
        footprints = (discovery.readings[source].footprint for source in discovered.sources)
        settings = (one for footprint in footprints for one in footprint.feature_settings)
        inventory = with_feature_taints(config, inventory, settings)
        clusters.append(ClusterInputs(config, inventory, discovered))
    return clusters, discovery.readings


def read_sources(
    task: str, sources: Iterable[Source], tree: Tree, progress: Progress
) -> dict[Source, Reading]:
    return ask(sources, lambda source: read_source(source, tree), partial(progress, task))


def unreadable_pools(
    cluster: ClusterInputs, readings: Mapping[Source, Reading]
) -> Iterator[Finding]:
    """Where there is no pool at all, the cause may be a source that would have rendered them."""
    found = [finding for finding in cluster.inventory.findings if finding.code is Code.UNREADABLE]
    if not cluster.inventory.pools:
        found = [*cluster.inventory.findings, *cluster.unseen(readings)]
    return (replace(finding, cluster=cluster.name) for finding in found)
