"""Pairs charts with values files, where their names or their places leave little doubt."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, Final

from gitops.files.tree import join
from gitops.model.pools import OWN_KINDS
from gitops.onboarding.clusters import clusters_of, words
from gitops.onboarding.proposal import ProposedRelease, SkipReason
from gitops.onboarding.scan import CLUSTER_FOLDERS, ENVIRONMENT, Scan, folder_of, is_below
from gitops.sources.discovery.named_paths import DEPLOYS_MORE
from gitops.terraform.listing import named_files

_FIRST: Final = frozenset(("common", "base", "default", "defaults", "shared", "global"))
_LAST: Final = frozenset(("secret", "secrets", "enc", "sops"))
_NEUTRAL: Final = frozenset(("values", "helm", "yaml", "yml")) | _FIRST | _LAST
_POOLS: Final = "|".join(kind for _, kind in OWN_KINDS)
_NO_CLUSTER: Final = re.compile(r"example|sample|schema|lint|^ci$")
_FILLED_IN: Final = re.compile(r"\s*\$\{\w+\}\s*")


def named_by_values(found: Scan, used: Collection[str]) -> list[str]:
    """A chart of Applications has one values file for each cluster, as may any other."""
    names: set[str] = set()
    for chart in _unused(found, used)[0]:
        own = _variants(found, chart)
        own = own if _deploys(found, chart) else _stages(own)
        names.update(own if len(own) > 1 else ())
    return sorted(names)


def local_releases(
    found: Scan, used: Collection[str], clusters: Sequence[str]
) -> Iterator[tuple[str | None, ProposedRelease]]:
    """The charts that nothing refers to, each with its cluster if its values differ by cluster."""
    charts, above = _unused(found, used)
    found.passed_over |= {f"{chart}/": SkipReason.LONE_CHART for chart in above}
    for chart in charts:
        name, own = _name(found, chart), join(chart, "values.yaml")
        release = partial(
            ProposedRelease, name, chart, renders_pools=bool(found.templates(chart, _POOLS))
        )
        layers: dict[str | None, list[str]] = {}
        for file in found.values:
            owners: list[str | None] = [*clusters_of(file, clusters)] or [None]
            if file in used or file == own:
                continue
            extra = _further_words(file, chart, name, owners[0], alone=len(found.charts) == 1)
            if extra or (extra is not None and found.objects(file) is None):
                found.passed_over[file] = SkipReason.LONE_VALUES
            elif extra is not None and (is_below(file, chart) or _is_loose(found, file)):
                layers |= {owner: [*layers.get(owner, ()), file] for owner in owners}
        shared = layers.pop(None, [])
        if _are_alternatives(shared):
            found.passed_over |= dict.fromkeys(shared, SkipReason.LONE_VALUES)
            shared = []
        for cluster, files in list(layers.items()):
            if not shared and all(_FIRST.intersection(words(posixpath.basename(f))) for f in files):
                # It is common to releases whose own files were not found.
                found.passed_over |= dict.fromkeys(layers.pop(cluster), SkipReason.LONE_VALUES)
                continue
            yield cluster, release(_in_order(shared, files, cluster))
        if layers:
            continue
        if shared:
            yield None, release(_in_order(shared, [], None))
        elif _deploys(found, chart) or found.templates(chart, f"DaemonSet|{_POOLS}"):
            yield None, release((own,) if found.text(own) else ())
        else:
            found.passed_over[f"{chart}/"] = SkipReason.LONE_CHART


def templated_releases(found: Scan) -> Iterator[ProposedRelease]:
    """Applications whose values are one `${placeholder}`, which Terraform fills from a file."""
    for file in found.entries:
        match found.objects(file) if "${" in found.text(file) else None:
            case [{"kind": "Application", "metadata": {"name": str(name)}, "spec": dict(spec)}]:
                if release := _templated(found, file, name, spec):
                    yield release


def _unused(found: Scan, used: Collection[str]) -> tuple[list[str], list[str]]:
    """The charts to start from, and those that would deploy the same again."""
    parts = {part for chart in found.charts for part in _local_dependencies(found, chart)}
    charts = [c for c in found.charts if c not in used and c not in parts and _installs(found, c)]
    varied = [c for c in charts if _deploys(found, c) and len(_variants(found, c)) > 1]
    # Where each cluster has its values, the chart above is only there to pick them.
    first = found.graph.outermost({chart: chart for chart in varied})
    covered = set().union(*first.values())
    others = found.graph.outermost({chart: chart for chart in charts if chart not in covered})
    beside = [chart for chart, files in others.items() if covered.isdisjoint(files)]
    return sorted([*first, *beside]), [chart for chart in others if chart not in beside]


def _deploys(found: Scan, chart: str) -> bool:
    return bool(found.graph.edges[chart] or found.templates(chart, DEPLOYS_MORE))


def _stages(variants: list[str]) -> list[str]:
    """`prod-eu` is a cluster, unless it may be a further layer of a `prod` that is there too."""
    staged = [one for one in variants if any(map(ENVIRONMENT.fullmatch, (one, *words(one))))]
    return [one for one in staged if not one.startswith(tuple(f"{other}-" for other in staged))]


def _variants(found: Scan, chart: str) -> list[str]:
    """What sets each of a chart's values files apart, as `prod` in `values-prod.yaml`."""
    usual = _NEUTRAL | {*words(_name(found, chart)), *CLUSTER_FOLDERS}
    files = (file for file in found.values if is_below(file, chart))
    inner = (words(posixpath.relpath(file, chart)) for file in files)
    names = {"-".join(word for word in own if word not in usual) for own in inner}
    return sorted(name for name in names if name and not _NO_CLUSTER.search(name))


def _templated(found: Scan, file: str, name: str, spec: dict[str, Any]) -> ProposedRelease | None:
    match spec.get("sources") or [spec.get("source")], spec.get("destination"):
        case [{"repoURL": str(repo), "chart": str(chart), "helm": dict(helm)} as source], dict(to):
            values = helm.get("valuesObject") or helm.get("values")
            name, version = str(helm.get("releaseName", name)), str(source.get("targetRevision"))
            if (
                not _FILLED_IN.fullmatch(str(values))
                or helm.keys() - {"values", "valuesObject", "releaseName", "skipCrds"}
                or "${" in f"{name}{repo}{chart}{version}"
                or not (paired := _values_beside(found, file))
            ):
                return None
            namespace = None if "${" in str(to.get("namespace")) else to.get("namespace")
            if repo.startswith(("https://", "http://")):
                return ProposedRelease(name, chart, (paired,), namespace, repo, version, file)
            chart = f"oci://{repo.removeprefix('oci://').rstrip('/')}/{chart}"
            return ProposedRelease(name, chart, (paired,), namespace, None, version, file)
    return None


def _values_beside(found: Scan, application: str) -> str | None:
    """The values file that the same Terraform file reads: its only one, or the namesake."""
    read: set[str] = set()
    for code in found.terraform:
        files = named_files(found.tree, folder_of(code), found.text(code))
        if application in files:
            read |= files.intersection(found.values)
    alike = {file for file in read if posixpath.basename(file) == posixpath.basename(application)}
    chosen = alike or {file for file in read if "values" in file}
    return chosen.pop() if len(chosen) == 1 else None


def _further_words(
    file: str, chart: str, name: str, cluster: str | None, *, alone: bool
) -> set[str] | None:
    """What a file's name says beyond whose values it holds. None if it is not this chart's."""
    folders, said = file.split("/")[:-1], set(words(posixpath.basename(file)))
    named = set(words(name)) <= said and any("values" in words(step) for step in file.split("/"))
    placed = is_below(file, chart) or (name in folders and "values" in words(file))
    if not (named or placed or (alone and "values" in words(file))):
        return None
    return said - _NEUTRAL - {*words(name), *words(cluster or "")}


def _is_loose(found: Scan, file: str) -> bool:
    return not any(is_below(file, chart) for chart in found.charts)


def _are_alternatives(files: list[str]) -> bool:
    """Files of one name in several folders are for several installations."""
    return len(set(map(posixpath.basename, files))) < len(files)


def _in_order(shared: list[str], own: list[str], cluster: str | None) -> tuple[str, ...]:
    def rank(file: str) -> tuple[bool, bool, bool, bool, str]:
        said = set(words(posixpath.basename(file)))
        narrow = {*words(cluster or "")} <= {*words(file)}  # `prod-eu` comes after `prod`.
        return file in own, narrow, bool(said & _LAST), not said & _FIRST, file

    return tuple(sorted([*shared, *own], key=rank))


def _metadata(found: Scan, chart: str) -> dict[str, object]:
    return dict(next(iter(found.objects(join(chart, "Chart.yaml")) or ()), {}))


def _name(found: Scan, chart: str) -> str:
    return str(_metadata(found, chart).get("name") or posixpath.basename(chart))


def _installs(found: Scan, chart: str) -> bool:
    return _metadata(found, chart).get("type") != "library"


def _local_dependencies(found: Scan, chart: str) -> list[str]:
    paths = re.findall(r"file://([^\s\"'},]+)", found.text(join(chart, "Chart.yaml")))
    return [posixpath.normpath(join(chart, path)) for path in paths]
