"""Reads a chart's templates as text. That only ever gives guesses, which a render has to settle."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from gitops.model.edits import KeyPath
from gitops.render.chart import Chart

ACTION: Final = re.compile(r"\{\{-?\s*(/\*.*?\*/|.*?)\s*-?\}\}", re.DOTALL)

_REFERENCE = re.compile(r"\.Values((?:\)?\.\w+)+)")
_INDEXED = re.compile(r"(?:index|get) \$?\.Values((?:\.\w+)*)((?: \"[^\"]+\")+)\)?((?:\.\w+)*)")
_DUG = re.compile(r"dig(?<!\wdig)((?: \"[^\"]+\")+) [^}]*?\.Values((?:\.\w+)*)")
_DEFINE = re.compile(r'\{\{-?\s*define\s+"([^"]+)"')
_QUOTED = re.compile(r'"([^"\s]+)"')


@dataclass(frozen=True, slots=True)
class Template:
    """A file below `templates/`, of a chart or of one of its subcharts."""

    name: str
    """As Helm prints it, less the name of the outermost chart."""
    prefix: KeyPath
    """The path of what it calls `.Values`."""
    text: str

    def definitions(self) -> Iterator[tuple[str, str]]:
        """Each name that it defines, with the text from there to the next definition."""
        _, *pieces = _DEFINE.split(self.text)
        return zip(pieces[::2], pieces[1::2], strict=True)


def templates_in(chart: Chart, folder: str = "", prefix: KeyPath = ()) -> Iterator[Template]:
    for name, content in chart.files.items():
        if name.startswith("templates/"):
            yield Template(folder + name, prefix, content.decode(errors="replace"))
    for key, subchart in chart.subcharts:
        yield from templates_in(subchart, f"{folder}charts/{key}/", (*prefix, key))


def with_helpers(chart: Chart, printed_as: str) -> Template:
    """The template that Helm names so, followed by each definition that it may include."""
    templates, name = list(templates_in(chart)), printed_as.partition("/")[2]
    defined = dict(pair for one in templates for pair in one.definitions())
    # A post-renderer may have made the object, or dropped the comment that names its template.
    own = [t for t in templates if t.name == name] or [t for t in templates if not t.prefix]
    texts = [template.text for template in own]
    for text in texts:
        texts += [defined.pop(word) for word in _QUOTED.findall(text) if word in defined]
    return Template(name, own[0].prefix if own else (), "\n".join(texts))


def references(text: str) -> Iterator[KeyPath]:
    """The paths that it spells out from `.Values`."""
    yield from map(steps, dict.fromkeys(_REFERENCE.findall(text)))
    for before, keys, after in dict.fromkeys(_INDEXED.findall(text)):
        yield (*steps(before), *re.findall(r'"([^"]+)"', keys), *steps(after))
    for keys, within in dict.fromkeys(_DUG.findall(text)):
        yield (*steps(within.removesuffix(".AsMap")), *re.findall(r'"([^"]+)"', keys))


def steps(reference: str) -> KeyPath:
    return tuple(reference.replace(")", "").split(".")[1:])


def scoped(prefix: KeyPath, path: KeyPath) -> KeyPath:
    """Where a subchart's value stands among those of the release."""
    return path if path[:1] == ("global",) else (*prefix, *path)
