"""Finds the roots that deploy the same thing, and so cannot be for the same cluster."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Final

from gitops.model.grouping import grouped
from gitops.onboarding.contents import runs
from gitops.onboarding.scan import KUSTOMIZE, Scan
from gitops.sources.discovery.graph import DeployGraph
from gitops.sources.kinds import SourceKind, kind_of_deployer
from gitops.sources.layout import string_at

_RELEASE: Final = re.compile(r"(?m)^ {0,2}- name: *(\S+)")
_WORKLOADS: Final = ("DaemonSet", "Deployment", "StatefulSet")
_RENAMING: Final = ("namespace", "namePrefix", "nameSuffix")


def rivals(
    found: Scan, starts: Iterable[str], *, any_workload: bool = False
) -> set[tuple[str, ...]]:
    """Groups of them, each with a deployer or a DaemonSet in common, or else with any workload."""
    # Two deployers may well install one folder twice, but an app of apps is there only once.
    followed = (*KUSTOMIZE, SourceKind.HELMFILE, SourceKind.ARGO)
    edges = found.graph.edges
    graph = DeployGraph({f: edges[f] for f, kind in found.entries.items() if kind in followed})
    built = DeployGraph({f: edges[f] for f, kind in found.entries.items() if kind in KUSTOMIZE})
    kinds = _WORKLOADS if any_workload else _WORKLOADS[:1]
    claims: list[tuple[Hashable, str]] = []
    for start in (start for start in starts if start in found.entries):
        top = next(iter(found.objects(start) or ()), None)
        renamed = tuple(string_at(top, key) for key in _RENAMING)
        own = built.reach(start)
        for file in graph.reach(start) - found.patches:
            claims += (
                ((renamed, thing), start) for thing in _things(found, file, file in own, kinds)
            )
    groups = (tuple(dict.fromkeys(group)) for group in grouped(claims).values())
    return {group for group in groups if len(group) > 1}


def _things(found: Scan, file: str, built: bool, kinds: tuple[str, ...]) -> Iterator[Hashable]:
    """What a file puts in a cluster, of which there can be only one."""
    kind = found.entries.get(file)
    running = built and runs(found, [file])
    if kind is SourceKind.HELMFILE:
        yield from _RELEASE.findall(found.text(file).partition("releases:")[2])
    of_applications = file in found.charts and found.graph.edges[file]
    if of_applications or (running and kind is SourceKind.MANIFEST):
        yield file
    if kind is SourceKind.ARGO or (kind and running):
        for body in found.objects(file) or ():
            name = string_at(body, "metadata", "name")
            if name and (kind_of_deployer(body) or body.get("kind") in kinds):
                yield body["kind"], string_at(body, "metadata", "namespace"), name
