"""Finds the clusters that one Argo CD serves, and what its generators would ask of them."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Final

from gitops.model.edits import dig
from gitops.model.grouping import grouped
from gitops.onboarding.contents import CLUSTER_SECRET
from gitops.onboarding.scan import Scan
from gitops.sources.layout import PLACEHOLDER, string_at

_OWN: Final = {"name": "in-cluster", "server": "https://kubernetes.default.svc"}
_LOCATING: Final = re.compile(r"(?m)^[-\s]*(?:repoURL|path|targetRevision):.*|.*\.ya?ml\W*$")
_ANNOTATION: Final = re.compile(r"""metadata\.annotations(?:\.| +")([\w./-]+)""")


def destinations(found: Scan, files: Collection[str]) -> dict[str, list[str]]:
    """The clusters that these files name, each with all its names and addresses."""
    known = [*_registered(found, files), tuple(_OWN.values())]
    aliases = {alias: name for name, server in known for alias in (name, server) if alias}
    named = [name for name, _ in known[:-1]]
    for file, body in found.of_kind("Application"):
        if file in files and string_at(body, "spec", "destination", "namespace") != "argocd":
            named.append("".join(string_at(body, "spec", "destination", key) for key in _OWN))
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
    return _OWN | ({"metadata": {"annotations": dict.fromkeys(keys, "")}} if keys else {})


def _registered(found: Scan, files: Collection[str]) -> Iterator[tuple[str, str]]:
    for file in sorted(file for file in files if CLUSTER_SECRET.search(found.text(file))):
        for body in found.objects(file) or ():
            if dig(body, ("metadata", "labels", "argocd.argoproj.io/secret-type")) == "cluster":
                name, server = (string_at(body, "stringData", key) for key in _OWN)
                if name and not name.startswith("ENC["):
                    yield name, server
