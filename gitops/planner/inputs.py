"""Reads each cluster's pools and sources, which depend on each other: a source may render pools."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from gitops.config.settings import ClusterConfig
from gitops.files.tree import Tree
from gitops.inventory.deployed import POOL_KINDS
from gitops.inventory.read import read_inventory
from gitops.model.findings import Code, Finding
from gitops.planner.deployed_pools import claims, with_deployed
from gitops.planner.evaluation import ClusterInputs, read_sources
from gitops.planner.options import Options
from gitops.render.renderer import Renderer
from gitops.sources.discovery.discover import Discovery
from gitops.sources.source import Reading, Source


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
        clusters.append(ClusterInputs(config, inventory, discovered))
    return clusters, discovery.readings


def unreadable_pools(
    cluster: ClusterInputs, readings: Mapping[Source, Reading]
) -> Iterator[Finding]:
    """Where there is no pool at all, the cause may be a source that would have rendered them."""
    found = [finding for finding in cluster.inventory.findings if finding.code is Code.UNREADABLE]
    if not cluster.inventory.pools:
        found = [*cluster.inventory.findings, *cluster.unseen(readings)]
    return (replace(finding, cluster=cluster.name) for finding in found)
