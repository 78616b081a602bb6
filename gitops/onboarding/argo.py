"""Finds the clusters that one Argo CD serves, and what its generators would ask of them."""

import contextlib
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from typing import Any, Final

from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.model.grouping import grouped
from gitops.onboarding.contents import CLUSTER_SECRET
from gitops.onboarding.scan import Scan, folders_above
from gitops.sources.argo.clusters import IN_CLUSTER, cluster_of, is_cluster_secret
from gitops.sources.layout import PLACEHOLDER, list_at, mappings_with, string_at
from gitops.sources.provenance.builds import FileBuild

_LOCATING: Final = re.compile(r"(?m)^[-\s]*(?:repoURL|path|targetRevision):.*|.*\.ya?ml\W*$")
_ANNOTATION: Final = re.compile(r"""metadata\.annotations(?:\.| +")([\w./-]+)""")


def destinations(found: Scan, files: Collection[str]) -> dict[str, list[str]]:
    """The clusters that these files name, each with all its names and addresses."""
    known = [*_registered(found, files), tuple(IN_CLUSTER.values())]
    aliases = {alias: name for name, server in known for alias in (name, server) if alias}
    named = [name for name, _ in known[:-1]]
    for file, body in (*found.of_kind("Application"), *found.of_kind("ApplicationSet")):
        named += _sent_to(found, body) if file in files else ()
    clusters = {aliases.get(one, one) for one in named if one and not PLACEHOLDER.search(one)}
    names = grouped((name, alias) for alias, name in aliases.items())
    return {
        re.sub(r"^\w+://|(:\d+)?/?$", "", cluster): names[cluster] or [cluster]
        for cluster in sorted(clusters)
    }


def unanswered(found: Scan, files: Collection[str]) -> dict[str, Any] | None:
    """A cluster with the annotations that say where files are, if git registers none."""
    texts = {found.text(file) for file, _ in found.of_kind("ApplicationSet") if file in files}
    if any(_registered(found, files)) or not any(re.search(r"- +clusters:", t) for t in texts):
        return None
    lines = _LOCATING.findall("\n".join(texts))
    keys = sorted({key for line in lines for key in _ANNOTATION.findall(line)})
    return IN_CLUSTER | ({"metadata": {"annotations": dict.fromkeys(keys, "")}} if keys else {})


def _sent_to(found: Scan, body: dict[str, Any]) -> Iterator[str]:
    """Argo CD's own namespace gets only more Applications."""
    for spec in mappings_with("destination", body.get("spec")):
        if string_at(spec, "destination", "namespace") != "argocd":
            yield (name := "".join(string_at(spec, "destination", key) for key in IN_CLUSTER))
            yield from _generated(found, list_at(body, "spec", "generators"), name.strip("{. }"))


def _generated(found: Scan, generators: list[Any], parameter: str) -> Iterator[str]:
    """The values that lists and folders give a parameter."""
    for listing in mappings_with("elements", generators):
        yield from (string_at(one, parameter) for one in list_at(listing, "elements"))
    if parameter == "path.basename":
        folders = {f for file in (*found.entries, *found.values) for f in folders_above(file)}
        for git in mappings_with("directories", generators):
            globs = list_at(git, "directories") if found.is_own(string_at(git, "repoURL")) else []
            for path in (PurePosixPath("/", found.tree.prefix, folder) for folder in folders):
                fitting = [one for one in globs if path.match(f"/{string_at(one, 'path')}")]
                if fitting and not any(dig(one, ("exclude",)) for one in fitting):
                    yield path.name


def _registered(found: Scan, files: Collection[str]) -> Iterator[tuple[str, str]]:
    for file in sorted(file for file in files if CLUSTER_SECRET.search(found.text(file))):
        with contextlib.suppress(InputError):  # `check` says what is wrong with it.
            objects = FileBuild(file, {}).contents(found.tree).objects
            for cluster in map(cluster_of, filter(is_cluster_secret, objects)):
                yield cluster["name"], cluster["server"]
