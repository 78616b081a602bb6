"""Tells from a file's text, with nothing built, whether it bears on pods."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Final

from gitops.catalog.catalog import built_in
from gitops.catalog.unknown import ApiKind
from gitops.onboarding.scan import Scan
from gitops.sources.kinds import SourceKind
from gitops.sources.layout import mappings_with
from gitops.sources.podspec.definitions import DEFINITION
from gitops.sources.podspec.lists import lists_in
from gitops.sources.podspec.related import may_be_related

CLUSTER_SECRET: Final = re.compile(r"argocd\.argoproj\.io/secret-type\W+cluster\b")
_WHOLE: Final = {
    **dict.fromkeys(("DaemonSet", "Deployment", "StatefulSet"), ("selector", "image")),
    "HelmRelease": ("sourceRef", "chartRef"),
    "Kustomization": ("sourceRef",),
    "Application": ("project", "destination"),
}
"""An object of these kinds that has none of the keys is only a part of one."""
_FROM_ELSEWHERE: Final = re.compile(r"\bhelmCharts:|://|git@|github\.com/")
_QUOTING: Final = frozenset(("ConfigMap", "CustomResourceDefinition", "ClusterPolicy", "Policy"))
"""They speak of containers, and run none."""
_KINDS: Final = re.compile(r"""\bkind["']?: *["']?(\w+)""")
_OWN_KINDS: Final = re.compile(r"""(?m)^kind: *["']?(\w+)""")
_NAMES_KIND: Final = re.compile(r"""\bnames:(?:.*\n){0,12}?.*?\bkind: *["']?(\w+)""")
_FLUX_INPUTS: Final = frozenset(
    ("GitRepository", "HelmRepository", "OCIRepository", "HelmChart", "ConfigMap", "Secret")
)


def is_patch(found: Scan, file: str) -> bool:
    def is_part(body: dict[str, Any]) -> bool:
        keys = _WHOLE.get(str(body.get("kind")), ()) if "spec" in body else ()
        return bool(keys) and not any(any(mappings_with(key, body)) for key in keys)

    return any(bodies := found.objects(file) or ()) and all(map(is_part, bodies))


def is_wanted(found: Scan, *, flux: bool) -> Callable[[str], bool]:
    """Whether a file that runs nothing says something about the pods of others."""
    kinds = {*_defined_with_lists(found), *(_FLUX_INPUTS if flux else ())}

    def wanted(file: str) -> bool:
        text = found.text(file)
        related = (k in kinds or may_be_related(k, text) for k in set(_KINDS.findall(text)))
        return any(related) or bool(CLUSTER_SECRET.search(text))

    return wanted


def runs(found: Scan, files: Iterable[str]) -> bool:
    """Whether pods may come of these files."""
    return any(_may_run(found, file) for file in files)


def _may_run(found: Scan, file: str) -> bool:
    entry, text = found.entries.get(file), found.text(file)
    if entry in (SourceKind.KUSTOMIZATION, SourceKind.COMPONENT):
        return bool(_FROM_ELSEWHERE.search(text))
    if entry is not SourceKind.MANIFEST:
        return entry is not None or file in found.charts
    kinds = set(_OWN_KINDS.findall(text) or _KINDS.findall(text))
    if kinds & {"DaemonSet", "Deployment"}:
        return True
    if kinds - _QUOTING and re.search(r"\bcontainers\W?:", text):
        return True
    likely = kinds & built_in().operator_kinds or (kinds - {DEFINITION} and "olerat" in text)
    bodies = found.objects(file) if likely else None
    return any(map(_is_operated, bodies or ()))


def _is_operated(body: dict[str, Any]) -> bool:
    match body:
        case {"apiVersion": str(version), "kind": str(kind), "metadata": {"name": str(name)}}:
            unknown = not ApiKind(version, kind).podless and any(x.named for x in lists_in(body))
            return unknown or built_in().operator(version, kind, name) is not None
    return False


def _defined_with_lists(found: Scan) -> set[str]:
    """The unknown kinds in use here whose definitions, which are here too, may allow a list."""
    present, defined = set[str](), set[str]()
    for text in map(found.text, found.entries):
        present.update(kinds := _OWN_KINDS.findall(text))
        if DEFINITION in kinds:
            defined.update(_NAMES_KIND.findall(text) if "olerat" in text else ())
    return (present & defined) - built_in().operator_kinds
