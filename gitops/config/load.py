"""Reads `poolsync.yaml`, or supplies the defaults where there is none."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from gitops.catalog.catalog import Catalog, built_in
from gitops.config.config_format import ALWAYS_ERRORS, ConfigFile, Settings, SeverityChoice
from gitops.config.settings import (
    Assignment,
    ClusterConfig,
    Config,
    ListedPath,
    ListedRepository,
    Release,
)
from gitops.config.validation import validated
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree
from gitops.model.edits import KeyPath, dig
from gitops.model.errors import InputError, Place
from gitops.model.findings import Acceptance, Severity, SeverityOverride
from gitops.model.rules import ConfigKey, Match, Rule
from gitops.yamledit.documents import Document, parse

_Level = tuple[Settings, KeyPath]
"""The top level or a cluster, and where it is in the file."""
_IN_SNIPPETS = {"rules", "accept", "inputProviders", "catalog", "helmfile"}


def load_config(tree: Tree) -> Config:
    present = [name for name in CONFIG_NAMES if tree.kind(name)]
    if not present:
        pools, manifests = (ListedPath(path, optional=True) for path in ("pools/", "manifests/"))
        return Config((ClusterConfig(pools=(pools,), manifests=(manifests,)),))
    file, *others = present
    if others:
        raise InputError(f"{file} is here too. Keep one of them.", Place(others[0]))
    documents = [d for d in parse(tree.read(file), file, literal=True) if d.value is not None]
    if not documents:
        raise InputError("the file is empty. List pools and manifests, or delete it.", Place(file))
    document, *more = documents
    if more:
        raise InputError("the config is one document. Merge this one into it.", more[0].place(()))

    typed = cache(lambda: parse(tree.read(file), file)[document.index].value)
    fields = validated(ConfigFile, _with_booleans(document.value, typed), document.place)
    catalog = built_in().extended(fields.catalog)
    top: _Level = (fields, ())
    clusters = [
        _cluster(cluster.name, [top, (cluster, ("clusters", index))], document, catalog)
        for index, cluster in enumerate(fields.clusters)
    ]
    _refuse_twins("cluster", ((str(cluster.name), cluster.place) for cluster in clusters))
    clusters = clusters or [_cluster(None, [top], document, catalog)]
    return Config(tuple(clusters), file, frozenset(_keys(document.value, clusters)))


def _with_booleans(text: Any, typed: Callable[[], Any], path: KeyPath = ()) -> Any:
    """Each scalar stays as it was typed, except that a template would take "false" for true."""
    if isinstance(text, dict):
        return {k: _with_booleans(one, typed, (*path, k)) for k, one in text.items()}
    if isinstance(text, list):
        return [_with_booleans(one, typed, (*path, at)) for at, one in enumerate(text)]
    own = path[2:] if path[:1] == ("clusters",) else path
    for_template = own[:1] == ("inputProviders",) or own[:2] == ("helmfile", "values")
    return value if for_template and isinstance(value := dig(typed(), path), bool) else text


def _keys(written: dict[str, Any], clusters: list[ClusterConfig]) -> Iterator[ConfigKey]:
    yield from ((key,) for key in written.keys() & _IN_SNIPPETS)
    yield from (("catalog", key) for key in written.get("catalog") or ())
    for cluster, own in zip(clusters, written.get("clusters") or (), strict=False):
        yield from (("clusters", cluster.name, key) for key in own)
    yield from ((r.place, "set") for one in clusters for r in one.releases if r.assignments)


def _cluster(
    name: str | None, levels: list[_Level], document: Document, catalog: Catalog
) -> ClusterConfig:
    siblings = [one for one in getattr(levels[0][0], "clusters", ()) if one.name != name]

    def scalar(field: str) -> Any:
        values = (getattr(settings, field) for settings, _ in reversed(levels))
        return next((value for value in values if value is not None), None)

    def paths(key: str) -> tuple[ListedPath, ...]:
        return tuple(
            ListedPath(path, document.place((*at, key, index)), shared=bool(siblings) and not at)
            for settings, at in levels
            for index, path in enumerate(getattr(settings, key))
            if isinstance(path, str)
        )

    def pairs(field: str) -> tuple[Any, ...]:
        return tuple(pair for settings, _ in levels for pair in getattr(settings, field).items())

    releases = tuple(release for level in levels for release in _releases(level, document))
    _refuse_twins("release", ((f"{r.namespace}/{r.name}", r.place) for r in releases))
    overrides = {one.code: one for level in levels for one in _overrides(level, document)}
    return ClusterConfig(
        name=name,
        kube_version=scalar("kube_version"),
        api_versions=tuple(v for settings, _ in levels for v in settings.api_versions),
        pools=paths("pools"),
        pool_repositories=tuple(
            ListedRepository(
                one.git, one.ref, one.path or (".",), document.place((*at, "pools", index))
            )
            for settings, at in levels
            for index, one in enumerate(settings.pools)
            if not isinstance(one, str)
        ),
        pools_of=scalar("pools_of") or None,
        manifests=paths("manifests"),
        releases=releases,
        prices=paths("prices"),
        dedicated_from=scalar("dedicated_from"),
        ignore_taints=frozenset(key for settings, _ in levels for key in settings.ignore_taints),
        extended_resource_toleration=scalar("extended_resource_toleration"),
        comparison_tolerations=bool(scalar("comparison_tolerations")),
        write_selectors=bool(scalar("write_selectors")),
        rules=tuple(rule for level in reversed(levels) for rule in _rules(level, document)),
        accept=tuple(one for level in reversed(levels) for one in _accepted(level, document)),
        severity=tuple(overrides.values()),
        mirrors=pairs("mirrors"),
        variables=pairs("variables"),
        workspace=scalar("workspace"),
        helmfile_environment=next(
            filter(None, (settings.helmfile.environment for settings, _ in reversed(levels))), None
        ),
        helmfile_values=tuple(settings.helmfile.values for settings, _ in levels),
        destinations=tuple(glob for settings, _ in levels for glob in settings.destinations),
        siblings=tuple(one.name for one in siblings),
        siblings_pools_of=tuple(of for one in siblings for of in one.pools_of or (one.name,)),
        application_sets=pairs("application_sets"),
        input_providers=pairs("input_providers"),
        catalog=catalog,
        place=document.place(levels[-1][1]),
    )


def _releases(level: _Level, document: Document) -> Iterator[Release]:
    settings, above = level
    for index, release in enumerate(settings.releases):
        at = (*above, "releases", index)
        yield Release(
            name=release.name,
            namespace=release.namespace,
            chart=ListedPath(release.chart, document.place((*at, "chart"))),
            repo=release.repo,
            version=release.version,
            values=tuple(
                ListedPath(path, document.place((*at, "values", position)))
                for position, path in enumerate(release.values)
            ),
            place=document.place(at),
            assignments=tuple(
                Assignment(
                    name, "null" if text is None else text, document.place((*at, "set", name))
                )
                for name, text in release.set.items()
            ),
        )


def _rules(level: _Level, document: Document) -> Iterator[Rule]:
    settings, above = level
    for index, rule in enumerate(settings.rules):
        place = document.place((*above, "rules", index))
        match = Match(**dict(rule.match))
        yield Rule(match, rule.run_on, rule.clears, rule.reason, rule.restart, place)


def _accepted(level: _Level, document: Document) -> Iterator[Acceptance]:
    settings, above = level
    for index, item in enumerate(settings.accept):
        globs = dict(item.match or ())
        file = globs.pop("file", None)
        yield Acceptance(
            code=item.code,
            reason=" ".join(item.reason.split()),
            match=Match(**globs),
            file=file and posixpath.normpath(file.replace("\\", "/")),
            pools=item.pools or (),
            place=document.place((*above, "accept", index)),
        )


def _overrides(level: _Level, document: Document) -> Iterator[SeverityOverride]:
    settings, above = level
    for code, choice in settings.severity.items():
        if choice is None:
            continue
        place = document.place((*above, "severity", code.value))
        if code in ALWAYS_ERRORS and choice is not SeverityChoice.ERROR:
            raise InputError(f"{code} cannot be lowered. {ALWAYS_ERRORS[code]}", place)
        severity = None if choice is SeverityChoice.OFF else Severity(choice)
        yield SeverityOverride(code, severity, place)


def _refuse_twins(noun: str, named: Iterable[tuple[str, Place | None]]) -> None:
    seen: dict[str, Place | None] = {}
    for name, place in named:
        if name in seen:
            raise InputError(f"{noun} {name} is also at {seen[name]}. Rename or remove one.", place)
        seen[name] = place
