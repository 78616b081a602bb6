"""Runs templates: answers what they ask, and tries each unknown condition both ways."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, Final

from gitops.files.tree import FileKind
from gitops.model.edits import dig
from gitops.model.errors import InputError, Place
from gitops.model.secrets import scrubbed, secrets_in
from gitops.render.helm import HelmBreakdownError, HelmError
from gitops.render.templates import FILE, evaluated, expression
from gitops.sources.context import SourceContext
from gitops.sources.helmfile.templates import functions
from gitops.sources.helmfile.templates.documents import as_helmfile_reads
from gitops.sources.helmfile.templates.syntax import Translation
from gitops.sources.helmfile.templates.unknowns import WAY_OUT, with_blocks_as_keys
from gitops.sources.locations import Location

Text = tuple[str, Place]
"""A template, and where it starts."""

_MOST_RUNS: Final = 200
_FIELD = re.compile(r"\{\{\s*((?:\.\w+)+)\s*\}\}")
_HELPER = re.compile(r'(?:executing|function) "(\w+)')
_LINE = re.compile(rf"{FILE}(\d+):(\d+)")


class TemplateError(InputError):
    """A template fails, as it would in helmfile."""


@dataclass(frozen=True, slots=True)
class TemplateScope:
    """All that a template sees."""

    context: SourceContext
    folder: Location
    """Where its paths start, and its `_*.tpl` files are."""
    data: dict[str, Any]
    lax: bool = False
    """Whether an absent file of secrets may hold the keys that the values lack."""

    def outcomes(self, texts: Sequence[Text]) -> list[list[str]]:
        """What the texts print: first by the guesses, then with each unknown condition turned."""
        plain = [_FIELD.sub(self._field, text) for text, _ in texts]
        if not any("{{" in text for text in plain):
            return [plain]
        return _Run(self, texts).outcomes()

    def _field(self, found: re.Match[str]) -> str:
        """Most templates only name fields, and need no program."""
        value = dig(self.data, tuple(found[1].split(".")[1:]))
        return value if isinstance(value, str) else found[0]


class _Run:
    """Some texts, with the answers that they have asked for so far."""

    def __init__(self, scope: TemplateScope, texts: Sequence[Text]) -> None:
        self._scope, self._starts = scope, [start for _, start in texts]
        self._translation = Translation()
        self._texts = [self._translation.of(*text) for text in texts]
        self._answers: dict[str, str] = {}
        self._files: dict[str, str] = {}
        """The helpers that the user wrote, and the texts for `tpl`, which may define more."""
        self._runs = 0
        for name in scope.folder.names():
            if name.startswith("_") and name.endswith(".tpl"):
                file = scope.folder.below(name)
                self._files[name] = self._translation.of(_text_of(file), Place(str(file)))

    def outcomes(self) -> list[list[str]]:
        """An outcome that helmfile would refuse deploys nothing, so it counts only if all do."""
        printed, failures = [], []
        choices: list[dict[str, bool]] = [{}]
        turned: set[str] = set()
        for chosen in choices:
            try:
                printed.append(self._printed(chosen))
            except TemplateError as error:
                failures.append(error)
            choices += [chosen | {one: not chosen[one]} for one in chosen if one not in turned]
            turned.update(chosen)
        if not printed:
            raise failures[0]
        return printed

    def _printed(self, chosen: dict[str, bool]) -> list[str]:
        """Each unknown condition that it meets is added to `chosen`, with its guess."""
        while True:
            try:
                return self._evaluated(chosen)
            except HelmBreakdownError:
                raise
            except HelmError as error:
                if not (stop := functions.STOPPED.search(error.message)):
                    cause = error.message.rpartition(": ")[2]
                    failure = self._failure(cause, self._blamed(error.message))
                    # It may have failed on the stand-in for an unknown, where helmfile goes on.
                    raise InputError(failure.message, failure.place) from None
            question, place = stop[1], self._translation.calls[int(stop[2])].place
            text = base64.b64decode(stop[3]).decode(errors="replace")
            if question == "if":
                chosen[text] = text.endswith("true")
            else:
                self._answer(question, text, place)

    def _evaluated(self, chosen: Mapping[str, bool]) -> list[str]:
        scope, renderer = self._scope, self._scope.context.renderer
        self._runs += 1
        if self._runs > _MOST_RUNS:
            message = f"this template reads too many files, or has too many unknowns. {WAY_OUT}"
            raise InputError(message, self._starts[0])
        conditions = {_name("if", one): functions.giving(holds) for one, holds in chosen.items()}
        answers = self._answers | conditions
        variables = dict(scope.context.config.variables)
        calls = {(call.function, call.arguments) for call in self._translation.calls}
        own = functions.helpers(calls, variables, lax=scope.lax)
        own += functions.definitions(answers | {"answered": " ".join(answers)})
        files = self._files | {"own": own}
        return evaluated(renderer.helm, self._texts, expression(scope.data), files)

    def _answer(self, question: str, text: str, place: Place) -> None:
        name = _name(question, text)
        if question == "missing":
            message = (
                f"this template needs {text}, which the environment "
                f"{self._scope.data['Environment']['Name']} lacks. In poolsync.yaml, name another "
                "under helmfile.environment, or give the value under helmfile.values."
            )
            raise TemplateError(message, place)
        if question == "fail":
            raise self._failure(text, place)
        if question == "tpl":
            self._files[name] = self._translation.of(text, place)
            self._answers[name] = f'{{{{ include "{FILE}{name}" . }}}}'
            return
        try:
            self._answers[name] = functions.giving(_ANSWERS[question](self._scope.folder, text))
        except InputError as error:
            raise TemplateError(f"in {question}, {error.message}", place) from None

    def _blamed(self, complaint: str) -> Place:
        """Helm names a line of a text, or else only the helper of a function."""
        if line := _LINE.search(complaint):
            start = self._starts[int(line[1])]
            return Place(start.file, (start.line or 1) + int(line[2]) - 1)
        named = _HELPER.findall(complaint)
        places = {call.place for call in self._translation.calls if call.function in named}
        return places.pop() if len(places) == 1 else self._starts[0]

    def _failure(self, said: str, place: Place) -> TemplateError:
        said = shorten(scrubbed(said, secrets_in(self._scope.data)), 300, placeholder=" ...")
        return TemplateError(f"this template fails: {said.rstrip('.')}. Mend it.", place)


def _name(question: str, text: str) -> str:
    return hashlib.sha256(f"{question}:{text}".encode()).hexdigest()


def _text_of(file: Location) -> str:
    return file.read().decode(errors="replace")


def _entries(folder: Location, path: str) -> list[dict[str, Any]]:
    listed = folder.below(path).as_folder()
    names = sorted(listed.tree.children(listed.path))
    return [{"Name": name, "IsDir": listed.below(name).kind is FileKind.FOLDER} for name in names]


_ANSWERS: Final[dict[str, Any]] = {
    "readFile": lambda folder, path: _text_of(folder.below(path)),
    "isFile": lambda folder, path: folder.below(path).kind is FileKind.FILE,
    "isDir": lambda folder, path: folder.below(path).kind is FileKind.FOLDER,
    "readDirEntries": _entries,
    "readDir": lambda folder, path: [
        posixpath.normpath(f"{path}/{one['Name']}")
        for one in _entries(folder, path)
        if not one["IsDir"]
    ],
    "fromYaml": lambda _, text: as_helmfile_reads(
        with_blocks_as_keys(text).encode(), "", ("values",)
    )[0][1],
}
