"""Puts pools, entry points and releases together, each under its cluster."""

from collections import defaultdict
from collections.abc import Mapping

from gitops.files.tree import Tree
from gitops.onboarding import argo
from gitops.onboarding.clusters import cluster_of, clusters_of, named_by_pools
from gitops.onboarding.contents import runs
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
from gitops.onboarding.root_names import BASES, mark_of, root_names
from gitops.onboarding.roots import Roots, roots, worth_listing
from gitops.onboarding.scan import KUSTOMIZE, Scan, scan
from gitops.sources.helmfile.environments import declared
from gitops.sources.kinds import SourceKind

_Sections = dict[str | None, ConfigSection]
"""The clusters by name, and the top level under None."""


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
    """The clusters that paths and helmfiles name. Failing those, Argo CD's or a chart's."""
    names = {*named.values()}
    shared = (start for start in starts if not clusters_of(start, names))
    environments = {name for start in shared for name in _environments(found, start)}
    names |= {name for name in environments if not clusters_of(f"{name}/", names)}
    sections: _Sections = {None: ConfigSection()}
    if not names and len(served := argo.destinations(found, used)) > 1:
        return sections | {
            name: ConfigSection(name, settings={"destinations": aliases})
            for name, aliases in served.items()
        }
    return sections | {name: ConfigSection(name) for name in names or named_by_values(found, used)}


def _environments(found: Scan, start: str) -> list[str]:
    """Those of a helmfile, which may stand in its bases."""
    if found.entries.get(start) is not SourceKind.HELMFILE:
        return []
    texts = map(found.text, found.graph.reach(start))
    return sorted({name for text in texts for name in declared(text)} - {"default"})


def _add_pools(
    sections: _Sections, sets: list[PoolSet], deployers: Mapping[PoolSet, str | None]
) -> None:
    for one, name in named_by_pools(sets, _names(sections), deployers).items():
        section = sections.setdefault(name, ConfigSection(name))
        section.pools.append(one)
        if one.among_others:
            section.settings.setdefault("poolsOf", []).append(one.cluster)


def _add_roots(
    found: Scan, sections: _Sections, starts: Roots, named: Mapping[str, str]
) -> set[str]:
    """Lists each root under its clusters, and gives all that the listed ones reach."""
    # What one Argo CD sends to several clusters says for itself where it goes.
    names = [name for name in _names(sections) if "destinations" not in sections[name].settings]
    theirs: defaultdict[str | None, Roots] = defaultdict(dict)
    for start, files in starts.items():
        own = [named[start]] if start in named else clusters_of(start, names)
        choices = _environments(found, start)
        chosen = {name: one for one in choices for name in clusters_of(f"{one}/", own or names)}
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
