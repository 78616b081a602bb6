"""A plan that stops after the pools, for those who only want to see them."""

from collections.abc import Sequence
from dataclasses import replace

from gitops.config.load import load_config
from gitops.config.settings import Mention
from gitops.derive.cluster import untainted
from gitops.files.tree import Tree
from gitops.inventory.read import read_inventory
from gitops.model.errors import InputError
from gitops.model.findings import Finding, in_order, unreadable
from gitops.model.plan import ClusterPlan, Plan
from gitops.planner.plan import chosen_clusters


def plan_pools(tree: Tree, cluster: str | None = None, paths: Sequence[str] = ()) -> Plan:
    """The pools of the config, or else those at `paths`."""
    findings: list[Finding] = []
    clusters = []
    try:
        configs = chosen_clusters(load_config(tree), cluster)
    except InputError as error:
        configs, findings = [], unreadable(error)
    if paths:
        mentions = tuple(map(Mention, paths))
        configs = [replace(c, name=cluster, pools=mentions, place=None) for c in configs[:1]]
    for config in configs:
        inventory = read_inventory(tree, config)
        clusters.append(ClusterPlan(config.name, inventory.pools))
        found = (*inventory.findings, *untainted(inventory.pools))
        findings += [replace(finding, cluster=config.name) for finding in found]
    ordered = in_order(findings)
    return Plan(tuple(clusters), ordered, remaining=ordered, prefix=tree.prefix)
