"""The releases of a helmfile, plain or as `helmfile build` prints it, each with all its fields."""

import contextlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, Place
from gitops.model.findings import Finding, unjudged, unreadable
from gitops.model.taints import as_text
from gitops.model.wording import listed
from gitops.repo.errors import GitError
from gitops.repo.versions import highest
from gitops.sources.context import SourceContext
from gitops.sources.helmfile.environments import DEFAULT, Environment, Values
from gitops.sources.helmfile.inheritance import inheriting
from gitops.sources.helmfile.layers import State, StateReader, known_path
from gitops.sources.helmfile.spec import ReleaseSpec
from gitops.sources.helmfile.templates.unknowns import WAY_OUT, guessed, is_unknown
from gitops.sources.kinds import HELMFILE_RELEASE
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents
from gitops.sources.provenance.resources import Origin, Resource
from gitops.yamledit.emit import dump

_TYPE = dict(zip(("apiVersion", "kind"), HELMFILE_RELEASE, strict=True))
_SUFFIXES = (".yaml", ".yml", ".gotmpl")
_MAY_VARY = re.compile(r"\{\{|\.gotmpl|'condition'|'helmfiles'")


class Helmfile(Build):
    """The releases of a helmfile and of those that it includes, each as one object."""

    def __init__(self, file: str, context: SourceContext) -> None:
        super().__init__(file, Place(file))
        self._context = context

    def load(self, tree: Tree) -> Contents:
        environment = Environment.of_cluster(self._context)
        with tree.recording(self.deployed):
            found = list(_releases(Location.own(tree, self.key), State(environment), None, (), ()))
        releases = [one for one in found if isinstance(one, Resource)]
        return Contents(releases, findings=[one for one in found if isinstance(one, Finding)])


def _releases(
    file: Location,
    inherited: State,
    given: Values | None,
    selectors: Sequence[str],
    above: tuple[str, ...],
) -> Iterator[Resource | Finding]:
    """`given` is None unless a parent hands down state values, or its whole environment."""
    environment = inherited.environment
    with file.tree.recording() as read:
        states = StateReader(file.parent, given or ()).states(file, environment, above)
    for state in (one.over(inherited) for one in states):
        if not _has_environment(state, nested=bool(above), given=given is not None):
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
            start = state.handed_down(part, at)
            values = handed if handed or "environments" in part.sequence(*at, "inherits") else None
            for name in names:
                nested = replace(file, path=name)
                for one in _releases(nested, start, values, chosen, (*above, file.path)):
                    yield one if isinstance(one, Finding) else replace(one, files=one.files | read)


def _has_environment(state: State, *, nested: bool, given: bool) -> bool:
    """helmfile passes over a file that lacks it. For a listed one, that is a mistake."""
    name, names = state.environment.name, state.environments
    if name in (DEFAULT, *names) or state.get("filepath") or not (names or (nested and not given)):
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
    if not holder or chosen or DEFAULT in names or state.get("filepath"):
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
        return folder.find(glob, _SUFFIXES)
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
    fields, origins = inheriting(state, part, at, usual if isinstance(usual, list) else [usual])
    shared = {key: state.get(key) for key in ("kubeVersion", "missingFileHandler")}
    shared["apiVersions"] = [holder.get(*one) for holder, one in state.each("apiVersions")]
    shared["postRenderer"] = state.get("helmDefaults", "postRenderer")
    shared["kubeContext"] = state.get("helmDefaults", "kubeContext")
    fields = shared | fields
    fields["labels"] = Resource(fields, tuple(origins)).mapping("labels")
    for one in state.parts:
        fields["labels"] |= one.mapping("commonLabels")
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
