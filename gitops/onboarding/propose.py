"""Puts pools, entry points and releases together, each under its cluster."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Final

from gitops.files.tree import Tree
from gitops.onboarding import argo
from gitops.onboarding.clusters import cluster_of, clusters_of, named_by_pools, split_by_pools
from gitops.onboarding.contents import CLUSTER_SECRET, runs
from gitops.onboarding.entry_points import entry_points
from gitops.onboarding.left_out import left_out
from gitops.onboarding.pool_sets import by_folder, pool_sets
from gitops.onboarding.proposal import (
    ConfigSection,
    EntryPoint,
    PoolSet,
    ProposedConfig,
    SkipReason,
)
from gitops.onboarding.releases import local_releases, named_by_values, templated_releases
from gitops.onboarding.root_modules import RootFolder, deployed_by, root_folders
from gitops.onboarding.root_names import mark_of, root_names
from gitops.onboarding.roots import Roots, roots, worth_listing
from gitops.onboarding.scan import BASES, KUSTOMIZE, Scan, scan
from gitops.sources.helmfile.environments import declared
from gitops.sources.kinds import SourceKind

_Sections = dict[str | None, ConfigSection]
"""The clusters by name, and the top level under None."""
_ALIASED: Final = re.compile(r"\bprovider(?:\s*=|s\s*=\s*\{[^}]*=)\s*(?:helm|kubernetes|kubectl)\.")


def propose(tree: Tree) -> ProposedConfig:
    found = scan(tree)
    modules = ((root, deployed_by(found, root)) for root in root_folders(found))
    terraform = [(root, files) for root, files in modules if files is not None]
    applied = {file for _, files in terraform for file in files}
    templated = [one for one in templated_releases(found) if one.stands_for not in applied]
    applied.update(file for one in templated for file in (*one.values, str(one.stands_for)))
    tops = roots(found, applied)
    starts = worth_listing(found, tops)
    used = applied.union(*starts.values())
    sets = pool_sets(found)
    loose = [file for file in found.values if file not in used and "values" in file]
    code = [root.code[0] for root, _ in terraform]
    named = root_names(found, tops, [*(one.home for one in sets), *loose, *code])
    # A cluster that runs nothing yet is listed all the same, so that its first agent is judged.
    busy = {named.get(start) for start in starts} | {None}
    starts |= {start: files for start, files in tops.items() if named.get(start) not in busy}

    sections = _sections(found, starts, named, used)
    _add_pools(sections, sets, {one: _deployer(one, starts, named) for one in sets})
    used = applied | _add_roots(found, sections, starts, named)
    for root, _ in terraform:
        for name, paths in _applied_in(found, root, sections):
            sections[name].manifests += [EntryPoint(path, ("Terraform",)) for path in paths]
            used.update(*root.modules.values())
    for release in templated:
        sections[cluster_of(str(release.stands_for), _names(sections))].releases.append(release)
    for name, release in list(local_releases(found, used, _names(sections))):
        sections[name].releases.append(release)
        used |= found.graph.reach(release.chart)
    for section in sections.values():
        section.pools = by_folder(found, section.pools)
    shared, *clusters = (sections[name] for name in (None, *_names(sections)))
    kept = _judgeable(found, shared, clusters)
    return ProposedConfig(shared, kept, *left_out(found, used), argo.unanswered(found, used))


def _names(sections: _Sections) -> list[str]:
    return sorted(filter(None, sections))


def _sections(found: Scan, starts: Roots, named: Mapping[str, str], used: set[str]) -> _Sections:
    """The clusters that paths, helmfiles and one Argo CD name. Failing those, a chart's."""
    placed = {*named.values()}
    owners = {start: _own(start, named, placed) for start in starts}
    names = {*placed}
    for start, own in owners.items():
        choices = _environments(found, start)
        chosen = _chosen(own or placed, choices)
        if not own:
            names |= {*choices} - {*chosen.values()}
        elif len(choices) > 1 and not chosen:
            names = names - {*own} | {f"{name}-{one}" for name in own for one in choices}
    sections = {name: ConfigSection(name) for name in names}
    served = argo.destinations(found, used)
    # A cluster with Applications of its own has its own Argo CD, and so no other name.
    own_files = (file for start, own in owners.items() if own for file in starts[start])
    if len(served) > 1 and SourceKind.ARGO not in map(found.entries.get, own_files):
        for destination, aliases in served.items():
            name = cluster_of(f"{destination}/", names)
            if not name or sections[name].settings:
                name = destination
            sections[name] = ConfigSection(name, settings={"destinations": aliases})
    sections = sections or {name: ConfigSection(name) for name in named_by_values(found, used)}
    return {None: ConfigSection(), **dict(sorted(sections.items()))}


def _own(start: str, named: Mapping[str, str], names: Collection[str]) -> list[str]:
    """The clusters that a root's path names. There are several where one was split."""
    return clusters_of(f"{named[start]}/" if start in named else start, names)


def _chosen(names: Collection[str], environments: Collection[str]) -> dict[str, str]:
    """The environment of each cluster whose name has one in it."""
    return {name: one for name in names if (one := cluster_of(f"{name}/", environments))}


def _environments(found: Scan, start: str) -> list[str]:
    """Those of a helmfile, which may stand in its bases."""
    if found.entries.get(start) is not SourceKind.HELMFILE:
        return []
    texts = map(found.text, found.graph.reach(start))
    names = {name for text in texts for name in declared(text)}
    # Beside several others, `default` is only there for what they have in common.
    return sorted(names if len(names) == 2 else names - {"default"})


def _add_pools(
    sections: _Sections, sets: list[PoolSet], deployers: Mapping[PoolSet, str | None]
) -> None:
    for one, names in named_by_pools(sets, _names(sections), deployers).items():
        for name in names:
            sections.setdefault(name, ConfigSection(name)).pools.append(one)
        sections[None].pools += [] if names else [one]
    for whole in [sections.pop(name) for name in _names(sections)]:
        for name, pools in split_by_pools(str(whole.name), whole.pools).items():
            part = sections.setdefault(name, ConfigSection(name, settings={**whole.settings}))
            part.pools += pools
            if among_others := [one.cluster for one in part.pools if one.among_others]:
                part.settings["poolsOf"] = among_others


def _add_roots(
    found: Scan, sections: _Sections, starts: Roots, named: Mapping[str, str]
) -> set[str]:
    """Lists each root under its clusters, and gives all that the listed ones reach."""
    # What one Argo CD sends to several clusters says for itself where it goes.
    every = _names(sections)
    unserved = [name for name in every if "destinations" not in sections[name].settings]
    theirs: defaultdict[str | None, Roots] = defaultdict(dict)
    for start, files in starts.items():
        registers = CLUSTER_SECRET.search(found.text(start))
        names = unserved if registers or SourceKind.ARGO in map(found.entries.get, files) else every
        own = _own(start, named, names)
        choices = _environments(found, start)
        chosen = _chosen(own or names, choices)
        sole = dict.fromkeys(own, choices[0]) if len(choices) == 1 else {}
        for name, one in (chosen or sole).items():
            sections[name].settings["helmfile"] = {"environment": one}
        if not own and names and (reason := _for_none(found, start)):
            found.passed_over |= {start: reason} if runs(found, files) else {}
            continue
        owners: list[str | None] = [*(own or chosen)]
        for owner in owners or [None]:
            theirs[owner][start] = files
    for owner, those in theirs.items():
        sections[owner].manifests = entry_points(found, those, starts.keys() - those.keys())
    return {file for those in theirs.values() for files in those.values() for file in files}


def _for_none(found: Scan, start: str) -> SkipReason | None:
    """Why a root that names no cluster is not for all of them."""
    if found.entries.get(start) not in KUSTOMIZE:
        return None
    if (mark := mark_of(found, start)) and mark.is_overlay:
        return SkipReason.NO_CLUSTER
    return None if BASES.isdisjoint(start.split("/")) else SkipReason.UNDEPLOYED


def _applied_in(
    found: Scan, root: RootFolder, sections: _Sections
) -> list[tuple[str | None, tuple[str, ...]]]:
    """The clusters of its own pools, else those of its .tfvars files, else that of its folder."""
    names = _names(sections)
    own = (n for n, s in sections.items() if any(root.code[0] in one.paths for one in s.pools))
    if clusters := list(own):
        files = root.modules[root.folder]
        shared = any(one.among_others for name in clusters for one in sections[name].pools)
        if shared and any(_ALIASED.search(found.text(file)) for file in files):
            found.passed_over[root.code[0]] = SkipReason.SEVERAL_CLUSTERS
            return []
        return [(name, root.code) for name in clusters]
    if "modules" in root.folder.split("/"):
        found.passed_over[f"{root.folder}/"] = SkipReason.UNDEPLOYED
        return []
    if len(root.choices) < 2:
        return [(cluster_of(root.code[0], names), (*root.code, *root.choices))]
    chosen = {cluster_of(file.removeprefix(root.folder), names): file for file in root.choices}
    each = [(name, (*root.code, file)) for name, file in chosen.items() if name]
    return [*each] or [(cluster_of(root.code[0], names), root.code)]


def _deployer(one: PoolSet, starts: Roots, named: Mapping[str, str]) -> str | None:
    """The cluster that deploys these pools, if only one does."""
    clusters = {named.get(start) for start, files in starts.items() if one.home in files}
    return clusters.pop() if len(clusters) == 1 else None


def _judgeable(
    found: Scan, shared: ConfigSection, clusters: list[ConfigSection]
) -> tuple[ConfigSection, ...]:
    """Pools alone are no cluster to judge, unless this repository holds nothing else."""
    any_workloads = any(section.deploys for section in clusters)
    kept = []
    for cluster in clusters:
        if any_workloads and not (cluster.deploys or shared.deploys):
            found.passed_over |= {one.home: SkipReason.NO_WORKLOADS for one in cluster.pools}
        elif cluster.pools or cluster.deploys or cluster.settings:
            kept.append(cluster)
    return tuple(kept)
