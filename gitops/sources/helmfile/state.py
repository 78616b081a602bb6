"""The releases of a helmfile, plain or as `helmfile build` prints it, each with all its fields."""

import contextlib
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gitops.files.globs import find
from gitops.files.tree import Tree, join
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, Place
from gitops.model.findings import Finding, unjudged, unreadable
from gitops.model.slots import Cause, ReadOnly
from gitops.model.taints import as_text
from gitops.model.wording import listed
from gitops.repo.errors import GitError
from gitops.repo.versions import highest
from gitops.sources.context import SourceContext
from gitops.sources.helmfile.environments import Environment, Values
from gitops.sources.helmfile.layers import State, StateReader, known_path
from gitops.sources.helmfile.spec import ReleaseSpec
from gitops.sources.helmfile.templates.unknowns import WAY_OUT, guessed, is_unknown
from gitops.sources.kinds import HELMFILE_RELEASE
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents
from gitops.sources.provenance.placeholders import over_strings
from gitops.sources.provenance.resources import Origin, Resource
from gitops.yamledit.documents import Unwritten
from gitops.yamledit.emit import dump

_TYPE = dict(zip(("apiVersion", "kind"), HELMFILE_RELEASE, strict=True))
_SUFFIXES = (".yaml", ".yml", ".gotmpl")
_TYPED = re.compile(r"true|false|0|[1-9]\d*")
_MAY_VARY = re.compile(r"\{\{|\.gotmpl|'condition'|'helmfiles'")
_DEFAULT = "default"
_IN_CONFIG = ReadOnly(
    Cause.ASSIGNED, "The list is a state value in poolsync.yaml. Set it where helmfile gets it."
)


class Helmfile(Build):
    """The releases of a helmfile and of those that it includes, each as one object."""

    def __init__(self, file: str, context: SourceContext) -> None:
        super().__init__(file, Place(file))
        self._context = context

    def load(self, tree: Tree) -> Contents:
        config = self._context.config
        written = Origin(Unwritten(config.place or self.place), read_only=_IN_CONFIG)
        overrides = tuple(Resource(_typed(one), (written,)) for one in config.helmfile_values)
        name = config.helmfile_environment or _DEFAULT
        environment = Environment(self._context, name, overrides=overrides)
        with tree.recording(self.deployed):
            found = list(_releases(Location.own(tree, self.key), environment, (), (), ()))
        releases = [one for one in found if isinstance(one, Resource)]
        return Contents(releases, findings=[one for one in found if isinstance(one, Finding)])


def _releases(
    file: Location,
    environment: Environment,
    given: Values,
    selectors: Sequence[str],
    above: tuple[str, ...],
) -> Iterator[Resource | Finding]:
    with file.tree.recording() as read:
        states = StateReader(file.parent, given).states(file, environment, above)
    for state in states:
        if not _has_environment(state, nested=bool(above), given=bool(given)):
            continue
        yield from _unchosen(state)
        for part, at in state.each("releases"):
            try:
                release = _release(file, state, part, at, read)
                if _selected(release, selectors) and release.is_wanted:
                    yield release
            except InputError as error:
                error.inputs |= read
                yield from unreadable(error.at(part.place(*at)))
        for part, at in () if state.get("filepath") else state.each("helmfiles"):
            is_long = isinstance(part.get(*at), dict)
            glob = known_path(part, (*at, "path") if is_long else at)
            own = part.get(*at, "selectors") is not None
            chosen = [*map(str, part.sequence(*at, "selectors"))] if own else selectors
            with part.blaming(*at):
                names = _included(file.parent, glob, state)
            entries = [(part, one) for one in part.each(*at, "values")]
            with file.tree.recording(read):
                handed = environment.loaded(entries, file.parent, optional=False)
            start = state.environment
            if "environments" not in part.sequence(*at, "inherits"):
                start = Environment(start.context, start.name, siblings=start.siblings)
            for name in names:
                nested = replace(file, path=name)
                for one in _releases(nested, start, handed, chosen, (*above, file.path)):
                    yield one if isinstance(one, Finding) else replace(one, files=one.files | read)


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    """The config keeps each scalar as text. `--state-values-set` knows numbers and booleans."""
    typed: dict[str, Any] = over_strings(
        values, lambda text: json.loads(text) if _TYPED.fullmatch(text) else text
    )
    return typed


def _has_environment(state: State, *, nested: bool, given: bool) -> bool:
    """helmfile passes over a file that lacks it. For a listed one, that is a mistake."""
    name, names = state.environment.name, state.environments
    if name in (_DEFAULT, *names) or state.get("filepath") or not (names or (nested and not given)):
        return True
    if nested:
        return False
    holder = state.holder("environments")
    raise InputError(
        f"this helmfile has no environment {name}, only {listed(names)}. Correct "
        "helmfile.environment in poolsync.yaml.",
        holder.place("environments") if holder else None,
    )


def _unchosen(state: State) -> Iterator[Finding]:
    names, holder = state.environments, state.holder("environments")
    chosen = state.environment.context.config.helmfile_environment
    if not holder or chosen or _DEFAULT in names or state.get("filepath"):
        return
    if any(_MAY_VARY.search(f"{part.place()} {part.body}") for part in state.parts):
        yield unjudged(
            f"This helmfile was judged in its default environment, and not in {listed(names)}. "
            "Say which one the cluster uses:",
            holder.place("environments"),
            snippet=dump({"helmfile": {"environment": names[0]}}),
        )


def _included(folder: Location, glob: str, state: State) -> list[str]:
    if "::" in glob or "://" in glob:
        raise InputError("poolsync fetches no helmfile. Commit a copy, and name its path here.")
    try:
        return find(folder.tree, join(folder.path, glob), _SUFFIXES)
    except InputError as error:
        if error.place or state.get("missingFileHandler") in (None, "Error"):
            raise
        return []


def _release(
    file: Location, state: State, part: Resource, at: KeyPath, files: set[str]
) -> ReleaseSpec:
    if not isinstance(part.get(*at), dict) or any(map(is_unknown, part.mapping(*at))):
        raise InputError(f"git does not show this release as a mapping. {WAY_OUT}")
    printed = as_text(state.get("filepath"))
    usual = state.get("defaultInherit") or []
    fields, origins = _inheriting(state, part, at, usual if isinstance(usual, list) else [usual])
    shared = {key: state.get(key) for key in ("kubeVersion", "missingFileHandler")}
    shared["apiVersions"] = [holder.get(*one) for holder, one in state.each("apiVersions")]
    shared["postRenderer"] = state.get("helmDefaults", "postRenderer")
    shared["kubeContext"] = state.get("helmDefaults", "kubeContext")
    fields = shared | fields
    for one in state.parts:
        fields["labels"] = {**(fields.get("labels") or {}), **one.mapping("commonLabels")}
    forced = {key: value for key in ("namespace", "chart") if (value := state.get(key))}
    folder = replace(file, path=_folder(file, printed))
    written = ReleaseSpec(
        fields, tuple(origins), environment=state.environment, folder=folder.path, forced=forced
    )
    with file.tree.recording() as read:
        fields = (written.body if printed else written.filled_in(folder)) | forced
    repositories = {
        holder.text(*one, "name"): ("oci://" if holder.get(*one, "oci") is True else "")
        + holder.text(*one, "url").removeprefix("oci://" if holder.get(*one, "oci") else "")
        for holder, one in state.each("repositories")
    }
    if as_text(fields.get("chart")).partition("/")[0] in repositories and not printed:
        fields["version"] = _locked(file, state, fields) or fields.get("version")
    metadata = {key: guessed(fields.get(key)) for key in ("name", "namespace")}
    about = {"repositories": guessed(repositories), "printed": printed}
    about |= {"args": state.get("helmDefaults", "args")}
    body = fields | _TYPE | {"metadata": metadata, "helmfile": about}
    return replace(written, body=body, files=frozenset(files | read), written=written.body)


def _inheriting(
    state: State, part: Resource, at: KeyPath, usual: Sequence[Any], above: tuple[str, ...] = ()
) -> tuple[dict[str, Any], list[Origin]]:
    """A release's fields over those of its templates, where lists add up; and who wrote each."""
    own, holder = part.mapping(*at), part.origins_at(*at)[0]
    named = [(part.required(*each, "template"), each) for each in part.each(*at, "inherit")]
    named[:0] = [(str(name), (*at, "inherit")) for name in usual if str(name) not in dict(named)]
    sources = []
    for name, each in () if state.get("filepath") else named:
        owner = state.holder("templates", name)
        if owner is None or name in above:
            message = f"template {name} is not defined, or inherits itself. Correct the name."
            raise InputError(message, part.place(*each))
        theirs, written = _inheriting(state, owner, ("templates", name), (), (*above, name))
        left_out = part.sequence(*each, "except")
        sources.append(({k: v for k, v in theirs.items() if k not in left_out}, written))

    fields: dict[str, Any] = {}
    origins = [holder]
    for given, written in (*sources, (own, [holder])):
        source = Resource(given, tuple(written))
        for key, value in given.items():
            before = fields.get(key)
            if key == "installed":
                value = _spot(source.setter(key)) in state.switched_on or value
                if value and before is False:
                    state.switched_on.add(_spot(next(o for o in origins if o.mount == (key,))))
            if isinstance(value, list) and isinstance(before := before or [], list):
                fields[key] = [*before, *value]
                items = (source.setter(key, index) for index in range(len(value)))
                origins += [replace(p, mount=(key, n)) for n, p in enumerate(items, len(before))]
            elif value or (value is False and not before):  # Nothing empty overrides, nor false.
                if isinstance(value, dict) and isinstance(before, dict):
                    value = before | value
                fields[key] = value
                origins.append(replace(source.setter(key), mount=(key,)))
    return fields, origins


def _spot(origin: Origin) -> tuple[str, KeyPath]:
    return origin.document.file, origin.path


def _selected(release: Resource, selectors: Sequence[str]) -> bool:
    """By any of the selectors, each of which is a list such as `tier=system,name!=dns`."""
    labels = release.mapping("labels") | release.mapping("metadata")
    labels |= {"chart": release.text("chart").rpartition("/")[2]}

    def holds(term: str) -> bool:
        key, _, value = term.strip().partition("=")
        return (as_text(labels.get(key.removesuffix("!"))) == value) != key.endswith("!")

    unknown = is_unknown((labels, selectors))
    return not selectors or unknown or any(all(map(holds, s.split(","))) for s in selectors)


def _locked(file: Location, state: State, fields: dict[str, Any]) -> str | None:
    """The version that `helmfile deps` chose, which helmfile takes in place of a range."""
    usual = re.sub(r"(\.ya?ml)?(\.gotmpl)?$", ".lock", posixpath.basename(file.path), count=1)
    lock = file.parent.below(as_text(state.get("lockFilePath")) or usual)
    if not lock.kind or not isinstance((document := lock.documents()[0]).value, dict):
        return None
    locked = Resource(document.value, (Origin(document),))
    chart, wanted = as_text(fields.get("chart")), as_text(fields.get("version")) or "*"
    for at in locked.each("dependencies"):
        if chart.endswith(f"/{locked.text(*at, 'name')}"):
            with contextlib.suppress(GitError):  # The release reports a range that is none.
                if version := highest([locked.text(*at, "version")], wanted):
                    return version
    return None


def _folder(file: Location, printed: str) -> str:
    """Where its paths start: for what `helmfile build` printed, at the helmfile that it read."""
    if printed and not posixpath.isabs(printed):
        for start in (file.parent, Location.own(file.tree, "."), file.top):
            if (original := start.below(printed)).kind:
                return original.parent.path
    return file.parent.path
