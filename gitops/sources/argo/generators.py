"""The generators of an ApplicationSet: those that git decides, and those that the config does."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gitops.config.settings import supplied
from gitops.files.tree import Tree
from gitops.model.edits import KeyPath, placed
from gitops.model.errors import InputError, suggest
from gitops.model.taints import as_text
from gitops.sources.argo import globs
from gitops.sources.argo.clusters import (
    IN_CLUSTER,
    SECRET_TYPE,
    cluster_of,
    configured_clusters,
    refuse_hidden_labels,
)
from gitops.sources.argo.templates import Parameters, Templates, flattened, normalized
from gitops.sources.context import SourceContext
from gitops.sources.helm.values import merged
from gitops.sources.provenance.builds import ResourceRef
from gitops.sources.provenance.resources import Resource
from gitops.sources.provenance.rules import selects
from gitops.yamledit.documents import parse_text

_LIVE = ("clusters", "clusterDecisionResource", "plugin", "pullRequest", "scmProvider")
_KINDS = ("list", "git", "matrix", "merge", *_LIVE)
_NO_CLUSTERS = (
    "the clusters generator asks Argo CD for its clusters. List their Secrets under manifests, or "
    'give them once for all in poolsync.yaml, as applicationSets: {"*": [{name: ..., server: ..., '
    "metadata: {labels: {...}, annotations: {...}}}]}."
)
_LABELS = "metadata.labels."


@dataclass(frozen=True, slots=True)
class Generators:
    """The evaluator of an ApplicationSet's generators. Each gives sets of parameters."""

    context: SourceContext
    tree: Tree
    templates: Templates
    secrets: Sequence[ResourceRef]
    """The cluster Secrets in git."""

    def of_kind(self, obj: Resource, at: KeyPath, kind: str, given: Parameters) -> list[Parameters]:
        """`given` is what the first generator of a matrix has yielded, for the second to use."""
        own = (*at, kind)
        with obj.blaming(*own):
            if kind in ("matrix", "merge"):
                found = (self._matrix if kind == "matrix" else self._merge)(obj, own, given)
            else:
                found = self._single(obj, own, given)
        return [one for one in found if selects(obj, (*at, "selector"), flattened(one))]

    def _nested(self, obj: Resource, at: KeyPath, given: Parameters) -> list[Parameters]:
        kind, *others = kinds_of(obj, at)
        if others:
            raise InputError("a nested generator is of one kind. Split it.", obj.place(*at))
        return self.of_kind(obj, at, kind, given)

    def _single(self, obj: Resource, at: KeyPath, given: Parameters) -> list[Parameters]:
        values = obj.mapping(*at, "values")
        if given:
            # Its `values` need its own parameters too, and its template is filled in last.
            fields = obj.mapping(*at) | {"values": None, "template": None}
            obj = obj.with_body(placed(obj.body, at, self.templates.filled(fields, given)))
        decided = {"list": self._list, "git": self._git, "clusters": self._clusters}
        found = decided.get(str(at[-1]), self._live)(obj, at)

        def with_values(one: Parameters) -> Parameters:
            own = {"values": self.templates.filled(values, merged(one, given))}
            return one | own if self.templates.go else merged(one, own)

        found = [*map(with_values, found)] if values else found
        return [{"clusters": found}] if obj.get(*at, "flatList") is True else found

    def _list(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        found = [obj.mapping(*element) for element in obj.each(*at, "elements")]
        more = parse_text(obj.text(*at, "elementsYaml"), "elementsYaml")[0].value
        if more and not (isinstance(more, list) and all(isinstance(one, dict) for one in more)):
            raise InputError("elementsYaml must hold a list of mappings.")
        return found + (more or [])

    def _live(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        if (found := next(supplied(self.context.config.application_sets, obj.name), None)) is None:
            raise InputError(
                f"the {at[-1]} generator of {obj} asks a live system. Say what it yields in "
                f"poolsync.yaml, as applicationSets: {{{obj.name}: [{{name: ..., server: ...}}]}}."
            )
        return found

    def _clusters(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        selector = (*at, "selector")
        if (found := configured_clusters(self.context.config, obj.name)) is None:
            if not self.secrets:
                raise InputError(_NO_CLUSTERS)
            secrets = [ref.resolve(self.tree) for ref in self.secrets]
            for secret in secrets:
                refuse_hidden_labels(obj, selector, secret, "")
                refuse_hidden_labels(obj, (*at[:-1], "selector"), secret, _LABELS)
            found = [*map(cluster_of, secrets)]
            # Without a Secret, Argo CD's own cluster has no labels, so any selector drops it.
            has_secret = any(one["server"] == IN_CLUSTER["server"] for one in found)
            found += [] if has_secret or any(obj.mapping(*selector).values()) else [IN_CLUSTER]

        def chosen(one: Parameters) -> bool:
            """A cluster that is given without its labels is taken to be one that is selected."""
            flat = flattened(one).items()
            labels = {key.removeprefix(_LABELS): v for key, v in flat if key.startswith(_LABELS)}
            return not labels or selects(obj, selector, labels | {SECRET_TYPE: "cluster"})

        usual = {"project": "", "metadata": {"labels": {}, "annotations": {}}}
        return [
            merged({"nameNormalized": normalized(as_text(one.get("name"))), **usual}, one)
            for one in filter(chosen, found)
        ]

    def _matrix(self, obj: Resource, at: KeyPath, given: Parameters) -> list[Parameters]:
        if len(both := obj.each(*at, "generators")) != 2:
            raise InputError("a matrix takes exactly two generators. Nest another for a third.")
        return [
            merged(other, one)
            for one in self._nested(obj, both[0], given)
            for other in self._nested(obj, both[1], merged(one, given))
        ]

    def _merge(self, obj: Resource, at: KeyPath, given: Parameters) -> list[Parameters]:
        keys, nested = [*map(str, obj.sequence(*at, "mergeKeys"))], obj.each(*at, "generators")
        if not keys or len(nested) < 2:
            raise InputError("a merge takes mergeKeys, and two generators or more. Add them.")

        def by_keys(each: KeyPath) -> dict[str, Parameters]:
            found: dict[str, Parameters] = {}
            for one in self._nested(obj, each, given):
                # Go templates keep parameters nested, so a dotted key finds nothing there.
                known: Mapping[str, Any] = one if self.templates.go else flattened(one)
                if found.setdefault(repr([*map(known.get, keys)]), one) is not one:
                    message = (
                        f"two of its results agree in {', '.join(keys)}, so Argo CD merges none."
                    )
                    raise InputError(f"{message} Choose other mergeKeys.", obj.place(*each))
            return found

        base, *later = map(by_keys, nested)
        for results in later:
            base = {key: merged(one, results.get(key, {})) for key, one in base.items()}
        return list(base.values())

    def _git(self, obj: Resource, at: KeyPath) -> list[Parameters]:
        top = self.context.git(self.tree, obj.required(*at, "repoURL"), obj.text(*at, "revision"))
        key = "directories" if obj.get(*at, "directories") else "files"
        if not obj.get(*at, key):
            raise InputError("a git generator takes directories or files. List some.")
        chosen: dict[bool, set[str]] = {False: set(), True: set()}
        for each in obj.each(*at, key):
            glob = obj.required(*each, "path")
            found = (
                globs.folders(top, glob)
                if key == "directories"
                else globs.files(top, posixpath.normpath(glob).strip("/"))
            )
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


def kinds_of(obj: Resource, at: KeyPath) -> list[str]:
    given = obj.mapping(*at)
    for key in given.keys() - {*_KINDS, "selector"}:
        message = f"{key} is no kind of generator. {suggest(key, _KINDS)}"
        raise InputError(message, obj.place(*at, key))
    if not (kinds := [kind for kind in _KINDS if given.get(kind) is not None]):
        message = "this generator is empty. Give it a kind, as in `clusters: {}`."
        raise InputError(message, obj.place(*at))
    return kinds


def _about(folder: str, file: str, *, go: bool) -> Parameters:
    base, segments = posixpath.basename(folder), folder.split("/")
    names = {"basename": base, **({"filename": file} if file else {})}
    names |= {f"{key}Normalized": normalized(name) for key, name in names.items()}
    if go:
        return {"path": {"path": folder, "segments": segments, **names}}
    numbered = {f"path[{index}]": segment for index, segment in enumerate(segments)}
    return {"path": folder, **numbered, **{f"path.{key}": name for key, name in names.items()}}
