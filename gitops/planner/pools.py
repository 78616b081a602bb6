"""A plan that stops after the pools, for those who only want to see them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from glob import has_magic
from pathlib import Path

from gitops.config.load import load_config
from gitops.config.settings import ClusterConfig, ListedPath
from gitops.derive.cluster import untainted
from gitops.derive.triage import Triage, Triaged
from gitops.files.elsewhere import reaching
from gitops.files.tree import FileStore, Tree
from gitops.inventory.read import STDIN, Inventory, read_inventory
from gitops.model.errors import InputError
from gitops.model.findings import Code, unjudged
from gitops.model.plan import ClusterPlan, Plan, PoolRepository
from gitops.model.wording import counted
from gitops.planner.checkout import as_checked_out
from gitops.planner.inputs import ClusterInputs
from gitops.planner.options import Options
from gitops.planner.plan import chosen_clusters, refused_plan
from gitops.planner.repositories.files import with_other_repositories
from gitops.planner.scope import ClusterScope
from gitops.render.renderer import RenderOptions, open_renderer
from gitops.sources.source import Reading, Source


def plan_pools(
    tree: Tree,
    cluster: str | None = None,
    paths: Sequence[str] = (),
    start: Path | None = None,
    render: RenderOptions | None = None,
    mirrors: Mapping[str, Path | FileStore] | None = None,
) -> Plan:
    """The pools of the config, or else those at `paths`, as they were typed in `start`."""
    tree, options = (
        as_checked_out(tree),
        Options(cluster, render=render or RenderOptions(), mirrors=mirrors or {}),
    )
    repositories: tuple[PoolRepository, ...] = ()
    try:
        config = load_config(tree)
        chosen = chosen_clusters(config, cluster)
    except InputError as error:
        return refused_plan(error, tree.prefix)
    if paths:
        folder = start or tree.folder
        listed = tuple(_listed_path(path, folder, tree) for path in paths)
        typed = replace(chosen[0], name=cluster, pools=listed, pools_of=None, place=None)
        source = reaching(tree, [folder / path for path in paths])
        inventories = {cluster: read_inventory(source, typed)}
    else:
        with open_renderer(options.render) as renderer:
            try:
                others = with_other_repositories(tree, config.clusters, options, renderer)
            except InputError as error:
                return refused_plan(error, tree.prefix)
            inputs, readings = ClusterScope(others, renderer, options).read()
        repositories = others.holding_pools
        inventories = {
            c.name: _with_doubt(c, readings) for c in inputs if cluster in (None, c.name)
        }
    configs = {one.name: one for one in chosen}
    found = Triaged.joined(
        [_triaged(configs.get(name, chosen[0]), name, one) for name, one in inventories.items()]
    )
    clusters = (ClusterPlan(name, inventory.pools) for name, inventory in inventories.items())
    return Plan(
        tuple(clusters),
        found.standing,
        remaining=found.standing,
        prefix=tree.prefix,
        accepted=found.accepted,
        off=found.off,
        pool_repositories=repositories,
        config_keys=config.keys,
    )


def _triaged(config: ClusterConfig, name: str | None, inventory: Inventory) -> Triaged:
    findings = (*inventory.findings, *untainted(inventory.pools))
    triage = Triage(config.accept, config.severity, inventory.pools)
    return triage.sort(replace(finding, cluster=name) for finding in findings)


def _with_doubt(cluster: ClusterInputs, readings: Mapping[Source, Reading]) -> Inventory:
    """A source that fails is no fault of the pools that were read, so it is only a warning."""
    inventory = cluster.inventory
    failed = [finding for finding in cluster.unseen(readings) if finding.code is Code.UNREADABLE]
    if not failed:
        return inventory
    message = (
        f"{counted(len(failed), 'source')} could not be read, and may render further pools. "
        f"`poolsync check` shows why. Here, {failed[0].message}"
    )
    return replace(inventory, findings=(*inventory.findings, unjudged(message, failed[0].place)))


def pools_are_piped(tree: Tree) -> bool:
    """Whether the config takes pools from standard input, of which git has no history."""
    try:
        clusters = load_config(tree).clusters
    except InputError:
        return False
    return any(listed.path == STDIN for cluster in clusters for listed in cluster.pools)


def _listed_path(typed: str, start: Path, tree: Tree) -> ListedPath:
    if typed in (STDIN, "/dev/stdin"):
        return ListedPath(STDIN)
    if (start / typed).is_fifo():
        raise InputError(f"{typed} is a pipe. Send it to standard input, and name that as -.")
    sign, path = ("!", typed[1:]) if typed.startswith("!") else ("", typed)
    as_typed = Path(path).is_absolute() and not has_magic(path)
    return ListedPath(sign + (path if as_typed else os.path.relpath(start / path, tree.folder)))
