"""Tells the layers of values that differ by cluster, so that no new list is put above one.

The proof sees only the clusters of the config. Any other would lose its own list unnoticed.
"""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath, dig
from gitops.model.errors import Place
from gitops.model.taints import as_text
from gitops.sources.helm.hidden.secret_makers import secret_name_in
from gitops.sources.layout import PLACEHOLDER, list_at
from gitops.sources.provenance.other_files import OtherFiles, is_named
from gitops.sources.provenance.resources import Resource

_OF_CLUSTER = re.compile(r"(?i)^\W*(name|nameNormalized|server)\b|cluster_?-?\.?(name|id)?\W*$")
_SPELLING = re.compile(r"\s|(?<=path)\.(path|basename(Normalized)?)\b")
"""What tells apart placeholders that stand for one thing, such as a folder's path and its name."""


@dataclass(frozen=True, slots=True)
class Variant:
    """What makes a layer one of several, of which each cluster has its own or none."""

    name: str
    """As it is written, with its placeholders."""
    place: Place
    placeholders: frozenset[str] = frozenset()
    overlay: str | None = None
    """The folder whose files count for the same clusters as the layer does."""
    confirmed: Callable[[], bool] = lambda: True
    """It may take a search of the repository, so it is asked only when a list is to be written."""
    file: str | None = None
    """The file that this cluster lacks, if it is one that its owner could add."""
    unread: bool = False
    """Whether even this cluster's own is not known, so that nothing may override it."""

    def allows(self, file: str, above: "Variant | None") -> bool:
        """Whether a layer in `file` serves no more clusters than this one, and may override it."""
        if self.unread:
            return False
        if posixpath.dirname(file) == self.overlay or not self.confirmed():
            return True
        if above is None or not above.confirmed():
            return False
        alike = above.placeholders >= self.placeholders and above.overlay == self.overlay
        return alike or any(map(_OF_CLUSTER.search, above.placeholders))


def named_at(obj: Resource, at: KeyPath, *others: KeyPath) -> Variant | None:
    """If a placeholder or an overlay decides the name at `at`, or the `others` that it needs."""
    setters = [obj.setter(*path) for path in (at, *others)]
    written = [as_text(origin.value) for origin in setters]
    found = frozenset(_SPELLING.sub("", one) for one in PLACEHOLDER.findall(" ".join(written)))
    overlay = _overlay(obj, *(origin.document.file for origin in setters))
    if not found and overlay is None:
        return None
    name = next((text for text in written if PLACEHOLDER.search(text)), written[0])
    return Variant(name or obj.text(*at), setters[0].place, found, overlay)


def made_by(template: str, name: str, place: Place) -> Variant | None:
    """For a name that a template has printed. It is the same for all if the template spells it."""
    spelled = re.search(rf"""(?m)(^|[\s"'\[,]){re.escape(name)}($|[\s"'\],])""", template)
    return None if spelled else Variant(name, place, frozenset(["template"]))


def listed_at(
    tree: Tree, obj: Resource, at: KeyPath, shared: tuple[str, ...] = ("/", "$", "../")
) -> Variant | None:
    """For a file in a list, if another list has a later file of this one above other files.

    Only a path with one of the `shared` beginnings names the same file in each list.
    """
    names, name = [*map(as_text, obj.sequence(*at[:-1]))], obj.text(*at)
    after = names[obj.each(*at[:-1]).index(at) + 1 :]
    later = [one for one in after if one.startswith(shared)]

    def differs() -> bool:
        mentions = (m for one in later for m in OtherFiles.of(tree).mentions(str(at[-2]), one))
        lists = (list_at(mention.node, str(at[-2])) for mention in mentions)
        below = (one[:n] for one in lists for n, file in enumerate(one) if file in later)
        return any(name not in files and any(f not in names for f in files) for files in below)

    return Variant(name, obj.place(*at), confirmed=cache(differs)) if later else None


def referred_at(
    tree: Tree, obj: Resource, at: KeyPath, holder: Resource | None, *words: str
) -> Variant:
    """For a reference by kind and name, which each cluster answers with its own `holder`.

    Another cluster's counts only if its file has these `words`.
    """
    kind, name = obj.text(*at, "kind"), as_text(obj.setter(*at, "name").value)
    if named := named_at(obj, (*at, "name")):
        return named
    files = [origin.document.file for origin in holder.origins] if holder else []

    def defines(key: str, node: dict[str, Any]) -> bool:
        generated = key.lower() == f"{kind}generator".lower() and node.get("name") == name
        made = kind == "Secret" and secret_name_in(node) == name
        return generated or made or is_named(node, kind, name)

    def again() -> bool:
        others = OtherFiles.of(tree)
        found = {one.file for one in others.mentions(name, *words) if defines(one.key, one.node)}
        copies = _copies(others, obj) if found - {*files} else ()
        found = {file for file in found if posixpath.dirname(file) not in copies}
        patches = (one for one in others.patches if all(w.encode() in one.text for w in words))
        found |= {p.file for p in patches if files and others.applies(p, kind, name, files[0])}
        return bool(found - {*files})

    overlay = _overlay(obj, *files) if files else None
    return Variant(f"{kind} {name}", obj.place(*at), frozenset(), overlay, cache(again))


def patched_in(tree: Tree, obj: Resource, key: str) -> Variant | None:
    """For the layers that another cluster's overlay may add, by a patch of the object's `key`."""
    if obj.patches is None:
        return None
    name, files = _name_of(obj), [origin.document.file for origin in obj.origins]

    def added() -> bool:
        others = OtherFiles.of(tree)
        patches = (p for p in others.patches if key.encode() in p.text and p.file not in files)
        return any(others.applies(patch, obj.kind, name, files[0]) for patch in patches)

    said = f"the {key} that another overlay gives {obj.kind} {name}"
    return Variant(said, obj.place(), frozenset(), _overlay(obj, *files), cache(added))


def _name_of(obj: Resource) -> str:
    """Before any prefix or suffix."""
    return as_text(dig(obj.origins[0].value, ("metadata", "name"))) or obj.name


def _copies(others: OtherFiles, obj: Resource) -> set[str]:
    """The folders of the clusters that define this object again, and so do not share it."""
    name, own = _name_of(obj), posixpath.dirname(obj.origins[0].document.file)
    twins = {m.file for m in others.mentions(obj.kind, name) if is_named(m.node, obj.kind, name)}
    return {*map(posixpath.dirname, twins - {patch.file for patch in others.patches})} - {own}


def _overlay(obj: Resource, *files: str) -> str | None:
    """The last of these files' folders that is not the object's own."""
    base = posixpath.dirname(obj.origins[0].document.file)
    return next((one for one in map(posixpath.dirname, reversed(files)) if one != base), None)
