"""The generators of an ApplicationSet that git alone decides: list, git, matrix and merge."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import has_magic
from typing import Any

from gitops.files.tree import FileKind, Tree
from gitops.model.edits import KeyPath, dig, placed
from gitops.model.errors import InputError
from gitops.model.taints import as_text
from gitops.sources.argo.templates import Parameters, Templates, flattened, normalized
from gitops.sources.context import SourceContext
from gitops.sources.helm.values import merged
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Resource
from gitops.yamledit.documents import parse_text


@dataclass(frozen=True, slots=True)
class Generators:
    """The evaluator of an ApplicationSet's generators. Each gives sets of parameters."""

    context: SourceContext
    tree: Tree
    templates: Templates

    def parameters(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        kind = kind_of(obj, at)
        readers = {
            "list": self._list,
            "git": self._git,
            "matrix": self._matrix,
            "merge": self._merge,
        }
        own = (*at, kind)
        with obj.blaming(*own):
            found = readers.get(kind, self._live)(obj, own)
        if values := obj.mapping(*own, "values"):
            found = [merged(p, {"values": self.templates.filled(values, p)}) for p in found]
        return [one for one in found if _selects(obj, (*at, "selector"), flattened(one))]

    def _list(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        found = [obj.mapping(*element) for element in obj.each(*at, "elements")]
        more = parse_text(obj.text(*at, "elementsYaml"), "elementsYaml")[0].value
        if more and not (isinstance(more, list) and all(isinstance(one, dict) for one in more)):
            raise InputError("elementsYaml must hold a list of mappings.")
        return found + (more or [])

    def _live(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        supplied = dict(self.context.config.application_sets)
        if obj.name not in supplied:
            raise InputError(
                f"the {at[-1]} generator of {obj} asks a live system. Say what it yields in "
                f"poolsync.yaml, as applicationSets: {{{obj.name}: [{{name: ..., server: ...}}]}}."
            )
        found = [dict(one) for one in supplied[obj.name]]
        if at[-1] != "clusters":
            return found
        found = [{"nameNormalized": normalized(str(one.get("name", ""))), **one} for one in found]
        # A cluster that is given without its labels is taken to be one that the selector picks.
        labels = [dig(one, ("metadata", "labels")) for one in found]
        pairs = zip(found, labels, strict=True)
        return [one for one, has in pairs if not has or _selects(obj, (*at, "selector"), has)]

    def _matrix(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        if len(both := obj.each(*at, "generators")) != 2:
            raise InputError("a matrix takes exactly two generators. Nest another for a third.")
        first, second = both
        # The second may use what the first yields, but its own `values` need its own parameters.
        own = (*second, kind_of(obj, second), "values")
        found = []
        for one in self.parameters(obj, first):
            bare = dig(placed(obj.body, own, None), second)
            body = placed(obj.body, second, self.templates.filled(bare, one))
            others = self.parameters(obj.with_body(body), second)
            for other in others:
                values = self.templates.filled(obj.mapping(*own), merged(other, one))
                found.append(merged(merged(other, {"values": values} if values else {}), one))
        return found

    def _merge(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        keys = obj.sequence(*at, "mergeKeys")

        def identity(one: Parameters) -> tuple[str | None, ...]:
            return tuple(map(flattened(one).get, map(str, keys)))

        sets = [self.parameters(obj, each) for each in obj.each(*at, "generators")]
        found = {identity(one): one for one in (sets[0] if sets else ())}
        for one in (one for later in sets[1:] for one in later if identity(one) in found):
            found[identity(one)] = merged(found[identity(one)], one)
        return list(found.values())

    def _git(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        top = self.context.git(self.tree, obj.required(*at, "repoURL"), obj.text(*at, "revision"))
        key = "directories" if obj.get(*at, "directories") else "files"
        chosen: dict[bool, set[str]] = {False: set(), True: set()}
        for each in obj.each(*at, key):
            steps = posixpath.normpath(obj.required(*each, "path")).strip("/").split("/")
            found = _folders(top, steps) if key == "directories" else _files(top, steps)
            chosen[obj.get(*each, "exclude") is True].update(found)
        prefix, parameters = obj.text(*at, "pathParamPrefix"), []
        for path in sorted(chosen[False] - chosen[True]):
            folder, file = (path, "") if key == "directories" else posixpath.split(path)
            about = _about(folder or ".", file, go=self.templates.go)
            held = top.below(path).documents()[0].value if file else None
            for one in held if isinstance(held, list) else [held]:
                own = one if isinstance(one, dict) else {}
                parameters.append(own | ({prefix: about} if prefix else about))
        return parameters


def kind_of(obj: Resource, at: KeyPath) -> str:
    kinds = [key for key in obj.mapping(*at) if key != "selector"]
    if len(kinds) != 1:
        raise InputError("a generator is of one kind, such as list or git.", obj.place(*at))
    return kinds[0]


def _about(folder: str, file: str, *, go: bool) -> Parameters:
    base, segments = posixpath.basename(folder), folder.split("/")
    names = {"basename": base, **({"filename": file} if file else {})}
    names |= {f"{key}Normalized": normalized(name) for key, name in names.items()}
    if go:
        return {"path": {"path": folder, "segments": segments, **names}}
    numbered = {f"path[{index}]": segment for index, segment in enumerate(segments)}
    return {"path": folder, **numbered, **{f"path.{key}": name for key, name in names.items()}}


def _folders(top: Location, steps: list[str]) -> Iterator[str]:
    if not steps:
        yield ""
        return
    for name in top.tree.children(top.path):
        if fnmatchcase(name, steps[0]) and not name.startswith("."):
            child = top.below(name)
            below = _folders(child, steps[1:]) if child.kind is FileKind.FOLDER else ()
            yield from (posixpath.join(name, rest).rstrip("/") for rest in below)


def _files(top: Location, steps: list[str]) -> Iterator[str]:
    """As git matches a pathspec, which is Argo CD's default: a star crosses folders."""
    fixed = next((n for n, step in enumerate(steps) if has_magic(step)), len(steps) - 1)
    start, glob = "/".join(steps[:fixed]), "/".join(steps[fixed:])
    if (folder := top.below(start or ".")).kind is not FileKind.FOLDER:
        return
    for name in map(folder.relative, folder.tree.walk(folder.path)):
        if fnmatchcase(name, glob):
            yield posixpath.join(start, name)


def _selects(obj: Resource, at: KeyPath, labels: dict[str, Any]) -> bool:
    wanted = [(key, "In", [value]) for key, value in obj.mapping(*at, "matchLabels").items()]
    wanted += [
        (obj.text(*each, "key"), obj.text(*each, "operator"), obj.sequence(*each, "values"))
        for each in obj.each(*at, "matchExpressions")
    ]

    def holds(key: str, operator: str, values: list[Any]) -> bool:
        among = key in labels and as_text(labels[key]) in map(as_text, values)
        answers = {"In": among, "NotIn": not among, "Exists": key in labels}
        return answers.get(operator, key not in labels)

    return all(holds(*one) for one in wanted)
