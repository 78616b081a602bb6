"""Picks the folders, files and charts that nothing else deploys."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Final

from gitops.onboarding.contents import is_patch, is_wanted, runs
from gitops.onboarding.proposal import SkipReason
from gitops.onboarding.scan import CLUSTER_FOLDERS, COMMON, ENVIRONMENT, Scan, folder_of
from gitops.sources.discovery.graph import DeployGraph
from gitops.sources.discovery.named_paths import matching
from gitops.sources.kinds import KUSTOMIZATION_FILES, SourceKind
from gitops.sources.layout import PLACEHOLDER, string_at

Roots = dict[str, set[str]]
"""Each file to start from, with all that it reaches. A Flux bootstrap path ends in a slash."""

_GENERATED: Final = re.compile(r"(.+)/flux-system/gotk-sync\.yaml")
_CLUSTER: Final = re.compile(r"(?:[^/]+/)*?clusters/([^/]+)/")
_BEYOND_FLUX: Final = (SourceKind.ARGO, SourceKind.HELMFILE, SourceKind.K3S, SourceKind.EKSCTL)


def roots(found: Scan, taken: Collection[str]) -> Roots:
    """The rest is noted as passed over. A chart of Applications hides what it deploys."""
    paths = {path: files for path in _bootstrap_paths(found) if (files := matching(found, path))}
    # A base may name the path with placeholders, which would make all clusters reach each other.
    tops = {file for files in paths.values() for file in files}
    graph = DeployGraph({node: set(named) - tops for node, named in found.graph.edges.items()})
    synced = {f"{path}/": set().union(*map(graph.reach, files)) for path, files in paths.items()}
    others = found.entries.keys() - set(taken).union(found.patches, *synced.values())
    # Where files deploy each other, the shallowest stands for all.
    starts = sorted(others, key=lambda file: (file.count("/"), file))
    starts += [chart for chart in found.charts if graph.edges[chart]]
    apart = {
        node: [file for file in named if not _is_cluster_beside(str(file), str(node))]
        for node, named in graph.edges.items()
    }
    outermost = DeployGraph(apart).outermost({start: start for start in starts})
    kept = {file: graph.reach(file) for file in outermost if file in found.entries}
    for file, reason in dict(_refused(found, kept, bootstrapped=bool(synced))).items():
        if runs(found, kept.pop(file)):
            found.passed_over[file] = reason
    return dict(sorted((synced | kept).items()))


def worth_listing(found: Scan, starts: Roots) -> Roots:
    """Those that may run pods, or that say something about the pods of others."""
    kinds = {found.entries.get(file) for files in starts.values() for file in files}
    wanted = is_wanted(found, flux=SourceKind.FLUX in kinds)
    return {
        s: files for s, files in starts.items() if runs(found, files) or any(map(wanted, files))
    }


def _is_cluster_beside(file: str, user: str) -> bool:
    """`overlays/prod` stays a cluster although `overlays/standby` is built on it."""
    above, name = posixpath.split(folder_of(file))
    if folder_of(file) == folder_of(user) or above != posixpath.dirname(folder_of(user)):
        return False
    if posixpath.basename(file) not in KUSTOMIZATION_FILES:
        return False
    among_clusters = posixpath.basename(above) == CLUSTER_FOLDERS[0]
    is_base = not COMMON.isdisjoint(re.split("[-_.]", name)) or "template" in name
    return bool(ENVIRONMENT.fullmatch(name)) or (among_clusters and not is_base)


def _bootstrap_paths(found: Scan) -> list[str]:
    """The folders that a cluster's Flux syncs. The repository's top tells nothing apart."""

    named = [
        string_at(body, "spec", "path")
        for _, body in found.of_kind("Kustomization")
        if string_at(body, "metadata", "name") == "flux-system"
    ]
    named += [
        string_at(body, "spec", "sync", "path")
        for _, body in found.of_kind("FluxInstance")
        if found.is_own(string_at(body, "spec", "sync", "url"))
    ]
    paths = {posixpath.relpath(f"/./{path}", f"/{found.tree.prefix}") for path in named}
    paths.update(
        one[1] for file in (*found.entries, *found.values) if (one := _GENERATED.fullmatch(file))
    )
    return sorted(path for path in paths if not (path.startswith(".") or PLACEHOLDER.search(path)))


def _refused(found: Scan, kept: Roots, *, bootstrapped: bool) -> Iterator[tuple[str, SkipReason]]:
    def deploys(file: str) -> bool:
        return file in found.entries and found.entries[file].value.mention is not None

    def trees(path: str) -> list[str]:
        """Its top folder, and then its cluster's, which what deploys other clusters leaves open."""
        cluster = _CLUSTER.match(path)
        own = [cluster[0]] if cluster and cluster[1] not in COMMON else []
        return [path.partition("/")[0], *own]

    deployed = {
        file: found.entries.keys() & {n for f in files if deploys(f) for n in found.named_by(f)}
        for file, files in kept.items()
    }
    managed = {tree for paths in deployed.values() for path in paths for tree in trees(path)}
    tops = {folder_of(file) for file, paths in deployed.items() if paths}
    built = {folder_of(f) for f, kind in found.entries.items() if kind is SourceKind.KUSTOMIZATION}
    for file, files in kept.items():
        entry, folder = found.entries[file], folder_of(file)
        # Something deploys its neighbours, or a kustomization beside it lists them.
        in_cluster = CLUSTER_FOLDERS[0] in file.split("/")
        is_top = entry is SourceKind.ARGO or folder in tops or (in_cluster and deploys(file))
        left_out = trees(file)[-1] in managed and not is_top
        unlisted = entry is not SourceKind.KUSTOMIZATION and folder in built
        # A cluster that is not bootstrapped yet is one all the same.
        unsynced = bootstrapped and not (
            in_cluster or {*map(found.entries.get, files)} & {*_BEYOND_FLUX}
        )
        if entry is not SourceKind.HELMFILE and found.objects(file) is None:
            yield file, SkipReason.NOT_YAML
        elif is_patch(found, file):
            yield file, SkipReason.PATCH
        elif (
            entry is SourceKind.COMPONENT
            or unsynced
            or (not deployed[file] and (left_out or unlisted))
        ):
            yield file, SkipReason.UNDEPLOYED
