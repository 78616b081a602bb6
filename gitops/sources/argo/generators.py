"""The generators of an ApplicationSet that git alone decides: list, git, matrix and merge."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gitops.files.tree import Kind, Tree
from gitops.model.edits import KeyPath, dig
from gitops.model.errors import InputError
from gitops.model.taints import as_text
from gitops.sources.argo.templates import Parameters, Templates, flattened
from gitops.sources.context import Surroundings
from gitops.sources.helm.values import merged, placed
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Item
from gitops.yamledit.documents import parse_text


@dataclass(frozen=True, slots=True)
class Generators:
    around: Surroundings
    tree: Tree
    inputs: set[str]
    templates: Templates

    def parameters(self, item: Item, at: KeyPath) -> list[Parameters]:
        kind = kind_of(item, at)
        readers = {
            "list": self._list,
            "git": self._git,
            "matrix": self._matrix,
            "merge": self._merge,
        }
        own = (*at, kind)
        try:
            found = readers.get(kind, self._live)(item, own)
        except InputError as error:
            raise error.at(item.place(*own)) from None
        if values := item.mapping(*own, "values"):
            found = [merged(p, {"values": self.templates.filled(values, p)}) for p in found]
        return [one for one in found if _selects(item, (*at, "selector"), flattened(one))]

    def _list(self, item: Item, at: KeyPath) -> list[Parameters]:
        found = [item.mapping(*element) for element in item.each(*at, "elements")]
        more = parse_text(item.text(*at, "elementsYaml"), "elementsYaml")[0].value
        if more and not (isinstance(more, list) and all(isinstance(one, dict) for one in more)):
            raise InputError("elementsYaml must hold a list of mappings.")
        return found + (more or [])

    def _live(self, item: Item, at: KeyPath) -> list[Parameters]:
        supplied = dict(self.around.config.application_sets)
        if item.name not in supplied:
            raise InputError(
                f"the {at[-1]} generator of {item} asks a live system. Say what it yields in "
                f"poolsync.yaml, as applicationSets: {{{item.name}: [{{name: ..., server: ...}}]}}."
            )
        found = [dict(one) for one in supplied[item.name]]
        if at[-1] != "clusters":
            return found
        found = [{"nameNormalized": _normalized(str(one.get("name", ""))), **one} for one in found]
        # A cluster that is given without its labels is taken to be one that the selector picks.
        labels = [dig(one, ("metadata", "labels")) for one in found]
        pairs = zip(found, labels, strict=True)
        return [one for one, has in pairs if not has or _selects(item, (*at, "selector"), has)]

    def _matrix(self, item: Item, at: KeyPath) -> list[Parameters]:
        if len(both := item.each(*at, "generators")) != 2:
            raise InputError("a matrix takes exactly two generators. Nest another for a third.")
        first, second = both
        # The second may use what the first yields, but its own `values` need its own parameters.
        own = (*second, kind_of(item, second), "values")
        found = []
        for one in self.parameters(item, first):
            bare = dig(placed(item.body, own, None), second)
            body = placed(item.body, second, self.templates.filled(bare, one))
            others = self.parameters(item.with_body(body), second)
            for other in others:
                values = self.templates.filled(item.mapping(*own), merged(other, one))
                found.append(merged(merged(other, {"values": values} if values else {}), one))
        return found

    def _merge(self, item: Item, at: KeyPath) -> list[Parameters]:
        keys = item.sequence(*at, "mergeKeys")

        def identity(one: Parameters) -> tuple[str | None, ...]:
            return tuple(map(flattened(one).get, map(str, keys)))

        sets = [self.parameters(item, each) for each in item.each(*at, "generators")]
        found = {identity(one): one for one in (sets[0] if sets else ())}
        for one in (one for later in sets[1:] for one in later if identity(one) in found):
            found[identity(one)] = merged(found[identity(one)], one)
        return list(found.values())

    def _git(self, item: Item, at: KeyPath) -> list[Parameters]:
        top = self.around.git(self.tree, item.required(*at, "repoURL"), item.text(*at, "revision"))
        key = "directories" if item.get(*at, "directories") else "files"
        chosen: dict[bool, set[str]] = {False: set(), True: set()}
        for each in item.each(*at, key):
            steps = posixpath.normpath(item.required(*each, "path")).strip("/").split("/")
            found = _folders(top, steps) if key == "directories" else _files(top, steps)
            chosen[item.get(*each, "exclude") is True].update(found)
        prefix, parameters = item.text(*at, "pathParamPrefix"), []
        for path in sorted(chosen[False] - chosen[True]):
            folder, file = (path, "") if key == "directories" else posixpath.split(path)
            about = _about(folder or ".", file, go=self.templates.go)
            held = top.below(path).documents(self.inputs)[0].value if file else None
            for one in held if isinstance(held, list) else [held]:
                own = one if isinstance(one, dict) else {}
                parameters.append(own | ({prefix: about} if prefix else about))
        return parameters


def kind_of(item: Item, at: KeyPath) -> str:
    kinds = [key for key in item.mapping(*at) if key != "selector"]
    if len(kinds) != 1:
        raise InputError("a generator is of one kind, such as list or git.", item.place(*at))
    return kinds[0]


def _about(folder: str, file: str, *, go: bool) -> Parameters:
    base, segments = posixpath.basename(folder), folder.split("/")
    names = {"basename": base, **({"filename": file} if file else {})}
    names |= {f"{key}Normalized": _normalized(name) for key, name in names.items()}
    if go:
        return {"path": {"path": folder, "segments": segments, **names}}
    numbered = {f"path[{index}]": segment for index, segment in enumerate(segments)}
    return {"path": folder, **numbered, **{f"path.{key}": name for key, name in names.items()}}


def _normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower()).strip("-.")


def _folders(top: Location, steps: list[str]) -> Iterator[str]:
    if not steps:
        yield ""
        return
    for name in top.tree.children(top.path):
        if fnmatchcase(name, steps[0]) and not name.startswith("."):
            child = top.below(name)
            below = _folders(child, steps[1:]) if child.kind is Kind.FOLDER else ()
            yield from (posixpath.join(name, rest).rstrip("/") for rest in below)


def _files(top: Location, steps: list[str]) -> Iterator[str]:
    """As git matches a pathspec, which is Argo CD's default: a star crosses folders."""
    fixed = next((n for n, step in enumerate(steps) if re.search(r"[*?\[]", step)), len(steps) - 1)
    start, glob = "/".join(steps[:fixed]), "/".join(steps[fixed:])
    if (folder := top.below(start or ".")).kind is not Kind.FOLDER:
        return
    prefix = "" if folder.path == "." else f"{folder.path}/"
    for name in folder.tree.walk(folder.path):
        if fnmatchcase(name := name.removeprefix(prefix), glob):
            yield posixpath.join(start, name)


def _selects(item: Item, at: KeyPath, labels: dict[str, Any]) -> bool:
    wanted = [(key, "In", [value]) for key, value in item.mapping(*at, "matchLabels").items()]
    wanted += [
        (item.text(*each, "key"), item.text(*each, "operator"), item.sequence(*each, "values"))
        for each in item.each(*at, "matchExpressions")
    ]

    def holds(key: str, operator: str, values: list[Any]) -> bool:
        among = key in labels and as_text(labels[key]) in map(as_text, values)
        answers = {"In": among, "NotIn": not among, "Exists": key in labels}
        return answers.get(operator, key not in labels)

    return all(holds(*one) for one in wanted)
