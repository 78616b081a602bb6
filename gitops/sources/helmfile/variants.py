"""Tells which layers of a release another environment, or another helmfile, has otherwise."""

import posixpath
import re
from dataclasses import replace

from gitops.files.tree import FileKind
from gitops.model.edits import KeyPath, dig
from gitops.model.errors import Place
from gitops.model.taints import as_text
from gitops.sources.helm.variants import Variant, listed_at, made_by
from gitops.sources.helmfile.spec import ReleaseSpec
from gitops.sources.locations import Location

_OF_ENVIRONMENT = re.compile(r"\.(Environment|Values|StateValues)\b")
_CONTROL = re.compile(r"\{\{-?\s*(if|range|with|end)\b")
_ITEM = re.compile(r" *- ")


def of_environment(spec: ReleaseSpec, folder: Location, at: KeyPath) -> Variant | None:
    """For an item of the values whose name is computed, or that stands under a condition."""
    place, written = spec.place(*at), dig(spec.written, at)
    name = f"the values at {place}" if isinstance(written, dict) else as_text(written)
    words = _CONTROL.findall("".join(_lines_above(spec, folder, at)))
    varies = len(words) > 2 * words.count("end")
    if "{{" in name:
        varies |= bool(_OF_ENVIRONMENT.search(name)) or spec.environment.name in name
    elif not isinstance(written, dict) and (text := _helmfile_text(spec, folder, place)):
        varies |= bool(made_by(text, name, place))
    return Variant(name, place, frozenset(["cluster"])) if varies else None


def left_out_before(spec: ReleaseSpec, folder: Location, at: KeyPath) -> Variant | None:
    """For the items before this one that a condition leaves out in this environment."""
    lines, origin = _lines_above(spec, folder, at), spec.setter(*at)
    items = [found[0] for found in map(_ITEM.match, lines) if found]
    written = items.count(min(items, key=len, default=""))
    if not _CONTROL.search("".join(lines)) or written <= int(str(origin.path[-1])):
        return None
    name = f"the values that a condition lists above {origin.place}"
    return Variant(name, origin.place, frozenset(["condition"]))


def of_helmfile(spec: ReleaseSpec, folder: Location, at: KeyPath) -> Variant | None:
    """For a file, if another release has a later file of this one above other files."""
    variant = listed_at(folder.tree, spec, at, shared=("",))
    return variant and replace(variant, placeholders=frozenset(["helmfile"]))


def _lines_above(spec: ReleaseSpec, folder: Location, at: KeyPath) -> list[str]:
    """Those between an item and the key of its list, if that is written as a block."""
    place = spec.place(*at)
    *above, own = _helmfile_text(spec, folder, place).split("\n")[: place.line or 1]
    if spec.get("helmfile", "printed") or not (item := _ITEM.match(own)):
        return []
    key = re.compile(rf"[- ]{{0,{item.end() - 2}}}{at[0]}:")
    start = max((n for n, line in enumerate(above) if key.match(line)), default=len(above))
    return above[start + 1 :]


def _helmfile_text(spec: ReleaseSpec, folder: Location, place: Place) -> str:
    """For what `helmfile build` printed, that of the helmfile which it read."""
    printed = spec.text("helmfile", "printed")
    file = folder.below(posixpath.basename(printed))
    file = file if printed else replace(file, path=place.file)
    if file.kind is not FileKind.FILE:
        return ""
    with file.tree.recording(apart=True):
        return file.read().decode(errors="replace")
