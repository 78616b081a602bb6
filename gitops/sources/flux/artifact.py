"""A source's files as Flux hands them on: without those that it ignores, with those it includes."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields

from gitops.files.tree import FileKind
from gitops.model.errors import InputError
from gitops.sources.locations import Location
from gitops.sources.provenance.envsubst import go_glob

_IGNORE_FILE = ".sourceignore"
_USUALLY_IGNORED = (
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-*.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)
"""Those of Flux's defaults that could be taken for manifests. Any rule of the user's ends them."""


@dataclass(frozen=True, eq=False)
class Artifact:
    """What a source makes of its repository. Its paths start at the repository's top."""

    top: Location
    ignore: str = ""
    sparse: tuple[str, ...] = ()
    includes: Mapping[str, Callable[[], Location]] = field(default_factory=dict)
    """What is copied to each path. It is fetched only if a build goes there."""
    left_out: dict[str, bool] = field(default_factory=dict)
    """What `leaves_out` has said, by each file's name in the tree."""

    def at(self, path: str) -> Location:
        same = {one.name: getattr(self.top, one.name) for one in fields(Location)}
        return _InArtifact(**same, artifact=self).below(path)

    def leaves_out(self, file: str) -> bool:
        """The last rule that matches decides, and those of `ignore` come last."""
        steps = file.split("/")
        rules = [
            (rule, steps[depth:])
            for depth in range(len(steps))
            if (rules_file := self.top.below("/".join([*steps[:depth], _IGNORE_FILE]))).kind
            for rule in _rules(rules_file.read().decode(errors="replace"))
        ]
        rules += [(rule, steps) for rule in _rules(self.ignore)]
        rules = rules or [(r, steps) for r in _USUALLY_IGNORED if r.partition("*")[0] in file]
        matching = [rule for rule, path in rules if _matches(rule.removeprefix("!"), path)]
        ignored = bool(matching) and not matching[-1].startswith("!")
        return ignored or not file.startswith(self.sparse or "")


@dataclass(frozen=True, slots=True, kw_only=True)
class _InArtifact(Location):
    artifact: Artifact

    @property
    def kind(self) -> FileKind | None:
        kind = self.tree.kind(self.path)
        if kind is FileKind.FILE:
            if self.path not in (left_out := self.artifact.left_out):
                left_out[self.path] = self.artifact.leaves_out(self._inner(self.path))
            return None if left_out[self.path] else kind
        return kind or (FileKind.FOLDER if self._included_names() else None)

    def below(self, name: str) -> Location:
        for path, included in reversed([*self.artifact.includes.items()]):
            if (rest := within(self._inner(posixpath.join(self.path, name)), path)) is not None:
                return included().below(rest)
        return Location.below(self, name)

    def existing(self) -> Location:
        if self.kind is None and self.tree.kind(self.path):
            raise InputError(
                f"Flux leaves {self} out of its source, by {_IGNORE_FILE}, `ignore` or "
                "`sparseCheckout`. Correct that rule, or the path."
            )
        return Location.existing(self)

    def names(self) -> list[str]:
        """Flux deploys hidden files too."""
        own = self.tree.children(self.path) if self.tree.kind(self.path) else []
        return sorted({*own, *self._included_names()})

    def read(self) -> bytes:
        return Location.read(self.existing())

    def _inner(self, path: str) -> str:
        start = f"/{self.tree.prefix}"
        return posixpath.relpath(f"{start}/{path}", f"{start}/{self.artifact.top.path}")

    def _included_names(self) -> list[str]:
        rests = (within(path, self._inner(self.path)) for path in self.artifact.includes)
        return [rest.partition("/")[0] for rest in rests if rest]


def within(path: str, folder: str) -> str | None:
    """The rest of a path that is in a folder, or is the folder."""
    rest = posixpath.relpath(f"/{path}", f"/{folder.lstrip('/')}")
    return None if rest.partition("/")[0] == ".." else rest


def _rules(text: str) -> list[str]:
    return [line.rstrip(" ") for line in text.splitlines() if line.strip() and line[0] != "#"]


def _matches(rule: str, steps: list[str]) -> bool:
    """Unlike git, Flux matches each file alone, so `!` brings one back from an ignored folder."""
    globs = rule.removesuffix("/").split("/")
    globs = [*filter(None, globs)] if len(globs) > 1 else ["**", *globs]
    steps = steps[:-1] if rule.endswith("/") else steps
    anywhere = False
    for glob in globs:
        if glob != "**":
            ahead = steps if anywhere else steps[:1]
            found = next((n for n, step in enumerate(ahead, 1) if go_glob(glob, step)), None)
            if found is None:
                return False
            steps = steps[found:]
        anywhere = glob == "**"
    return set(globs) != {"**"} or rule == "**"
