"""Puts a helmfile together from its parts and bases. Each part sees the values of those before."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from gitops.model.edits import KeyPath, dig
from gitops.model.errors import InputError, Place, suggest
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.helm.values import walk
from gitops.sources.helmfile.environments import Environment, ListItem, Values
from gitops.sources.helmfile.templates.documents import (
    PRINTED_BY_TEMPLATE,
    as_helmfile_reads,
    editable_documents,
    printed_document,
    toleration_lists,
)
from gitops.sources.helmfile.templates.unknowns import MARK, WAY_OUT, either, is_unknown
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Origin, Resource, why_read_only
from gitops.yamledit.documents import Document

_PRINTED = ReadOnly(
    Cause.GENERATED,
    "The file is printed by `helmfile build`. Set the list where the helmfile has it.",
)
_LISTS = ("releases", "repositories", "helmfiles", "apiVersions", "values")
_INHERITED = (
    *("repositories", "helmDefaults", "commonLabels", "apiVersions", "kubeVersion", "templates"),
    "environments",
)
_SEPARATOR = "\n---\n"


@dataclass(slots=True)
class State:
    """One helmfile. Its bases add to a list, and a later part replaces it."""

    environment: Environment
    parts: list[Resource] = field(default_factory=list)
    """Its documents, each after the bases that it names."""
    lists: dict[KeyPath, list[ListItem]] = field(default_factory=dict)
    switched_on: set[tuple[str, KeyPath]] = field(default_factory=set)
    """Where a template's `installed: false` was overridden, which lasts for later releases."""

    @classmethod
    def of(cls, part: Resource, environment: Environment) -> "State":
        own = (("environments", environment.name, key) for key in ("values", "secrets"))
        paths = (*((key,) for key in _LISTS), *own)
        return cls(environment, [part], {p: [(part, at) for at in part.each(*p)] for p in paths})

    @property
    def environments(self) -> list[str]:
        return [*dict.fromkeys(name for p in self.parts for name in p.mapping("environments"))]

    def handed_down(self, part: Resource, at: KeyPath) -> "State":
        """What the nested helmfile at `at` starts with: all that it names under `inherits`."""
        keys = [part.text(*one) for one in part.each(*at, "inherits")]
        for key in (key for key in keys if key not in _INHERITED):
            message = f'"{key}" cannot be inherited. {suggest(key, _INHERITED)}'
            raise InputError(message, part.place(*at, "inherits"))
        own = self.environment
        if "environments" not in keys:
            own = Environment(own.context, own.name, siblings=own.siblings)
        # The values are handed down, and not their declarations.
        keys = [key for key in keys if key != "environments"]
        parts = [p.with_body({key: p.get(key) for key in keys}) for p in self.parts]
        return State(own, parts, {(key,): self.each(key) for key in keys})

    def over(self, inherited: "State") -> "State":
        lists = {path: [*one, *self.lists.get(path, ())] for path, one in inherited.lists.items()}
        return replace(self, parts=[*inherited.parts, *self.parts], lists=self.lists | lists)

    def each(self, *path: str) -> list[ListItem]:
        return self.lists.get(path, [])

    def holder(self, *path: str) -> Resource | None:
        return next((part for part in reversed(self.parts) if part.get(*path)), None)

    def get(self, *path: str) -> Any:
        return (holder := self.holder(*path)) and holder.get(*path)


class StateReader:
    """Reads one helmfile, with its bases. All their paths start at its folder."""

    def __init__(self, folder: Location, given: Values = ()) -> None:
        """`given` are the state values that a parent hands down."""
        self._folder, self._given = folder, given

    def states(
        self, file: Location, environment: Environment, above: tuple[str, ...]
    ) -> list[State]:
        """A file is one state, unless `helmfile build` printed it: then each document is."""
        if file.path in above:
            raise InputError(f"{file} includes itself. Remove it from the list.")
        printed, whole = [], State(environment)
        for piece in _pieces(file):
            before = replace(whole.environment, values=(*whole.environment.values, *self._given))
            part = piece if isinstance(piece, Resource) else self._printed(file, *piece, before)
            if "filepath" in part.body:
                at = ("renderedvalues",)
                values = Resource(part.mapping(*at), tuple(part.origins_at(*at)))
                printed.append(State.of(part, replace(before, values=(values,))))
                continue
            layered = self._with_bases(part, before, (*above, file.path))
            whole.parts += layered.parts
            whole.lists |= {path: entries for path, entries in layered.lists.items() if entries}
            whole.environment = self._with_values(layered)
        return [*printed, whole]

    def _with_bases(self, part: Resource, before: Environment, above: tuple[str, ...]) -> State:
        layers = []
        for at in part.each("bases"):
            with part.blaming(*at):
                base = self._folder.below(known_path(part, at))
                layers += StateReader(self._folder).states(base, before, above)
        layers.append(own := State.of(part, before))
        lists = {p: [one for layer in layers for one in layer.lists.get(p, ())] for p in own.lists}
        return State(before, [one for layer in layers for one in layer.parts], lists)

    def _with_values(self, state: State) -> Environment:
        before, folder = state.environment, self._folder
        own = ("environments", before.name)
        handler = state.get(*own, "missingFileHandler") or state.get("missingFileHandler")
        optional = handler not in (None, "Error")
        values = before.loaded(state.each(*own, "values"), folder, optional=optional)
        defaults = before.loaded(state.each("values"), folder, optional=optional)
        order = -1 if state.get(*own, "mergeStrategy") == "fallback" else 1
        return replace(
            before,
            kube_context=before.kube_context or str(state.get(*own, "kubeContext") or ""),
            siblings=before.siblings | {*state.environments} - {before.name},
            defaults=(*before.defaults, *defaults),
            values=(*before.values, *values[::order]),
        ).with_secrets(state.each(*own, "secrets"), folder)

    def _printed(self, file: Location, text: str, line: int, environment: Environment) -> Resource:
        start = Place(str(file), line)
        outcomes = environment.scope(self._folder).outcomes([(text, start)])
        printed = printed_document(text, start, [one for (one,) in outcomes], (), _either_state)
        if unknown := next(filter(is_unknown, printed.value), None):
            message = f"git does not tell what this part of the helmfile holds. {WAY_OUT}"
            raise InputError(message, printed.place((unknown,)))
        lines = range(line, line + text.count("\n") + 1)
        written = (one for one in editable_documents(file) if one.place().line in lines)
        own = next((one for one in written if _is_plain(one, printed)), None)
        origin = Origin(own) if own else Origin(printed, read_only=PRINTED_BY_TEMPLATE)
        return Resource(printed.value, (origin,), file.files)


def known_path(part: Resource, at: KeyPath) -> str:
    if is_unknown(part.text(*at)):
        message = f"git does not tell which {at[0]} this file has. {WAY_OUT}"
        raise InputError(message, part.place(*at))
    return part.text(*at)


def _pieces(file: Location) -> Iterator[Resource | tuple[str, int]]:
    """Its documents, or else the parts of a template with their first lines.

    Before version 1, helmfile took every file for a template. One that needs it still is.
    """
    data = file.read()
    try:
        is_template = b"{{" in data and (file.path.endswith(".gotmpl") or b"{{`" in data)
        found = [] if is_template else as_helmfile_reads(data, str(file))
    except InputError:
        if not (is_template := b"{{" in data):
            raise
    if is_template:
        line = 1
        for text in data.decode("utf-8-sig", "replace").replace("\r\n", "\n").split(_SEPARATOR):
            yield text, line
            line += (text + _SEPARATOR).count("\n")
        return
    encrypted = why_read_only(tuple(document for document, _ in found), None)
    for document, body in found:
        if isinstance(body, dict):
            read_only = _PRINTED if "filepath" in body else encrypted
            yield Resource(body, (Origin(document, read_only=read_only),), file.files)


def _is_plain(written: Document, printed: Document) -> bool:
    """Whether the template has the same releases, layers and lists as it prints."""

    def outline(value: Any) -> tuple[object, ...]:
        lists = ((at, one) for at, one in walk(value) if isinstance(one, list))
        sizes = {at: len(one) for at, one in lists if at[-1] in ("releases", "values")}
        return sizes, dict(toleration_lists(value))

    return isinstance(written.value, dict) and outline(written.value) == outline(printed.value)


def _either_state(guess: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Releases are paired by name. Whether one without a twin is installed is unknown."""

    def name(release: Any) -> tuple[Any, ...]:
        return dig(release, ("name",)), dig(release, ("namespace",))

    def unsure(release: Any) -> Any:
        return release | {"installed": MARK} if isinstance(release, dict) else release

    lists = [one.get("releases") or [] for one in (guess, other)]
    ours, theirs = (list(one) if isinstance(one, list) else [one] for one in lists)
    releases = []
    for release in ours:
        twins = [index for index, one in enumerate(theirs) if name(one) == name(release)]
        releases.append(either(release, theirs.pop(twins[0])) if twins else unsure(release))
    joined: dict[str, Any] = either(guess, other)
    # A repository that only one outcome has does no harm in the other.
    repositories = [r for one in (other, guess) for r in one.get("repositories") or ()]
    return joined | {"releases": [*releases, *map(unsure, theirs)], "repositories": repositories}
