"""Where a workload belongs, as its owner or the catalogue says, and how a rule is written."""

import glob
import json
import re
import textwrap
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Any, Final, Self

from gitops.model.errors import Place
from gitops.model.pools import Pool

_WIDTH = 74  # Of 80 columns, in a report.
_POOLS_ON_ONE_LINE = 6
_NO_STRING = re.compile(
    r"(?i:true|false|yes|no|on|off|null)|\d[\d_]*\.?[\d_]*(e-?\d+)?|0[box][\da-f_]+|\d{4}(-\d\d){2}"
)
"""The words that YAML reads as a boolean, a null, a number or a date."""

ConfigKey = tuple[str | Place | None, ...]
"""The path to a key of the config. A cluster goes by its name there, and a release by its place."""
IN_ITS_CLUSTER: Final = "first in the rules of its cluster"


class Scope(StrEnum):
    """A word for the pools that a workload belongs on. `docs/derivation.md` explains each."""

    ALL = "all"
    GPU = "gpu"
    KEEP = "keep"
    GENERAL = "general"
    IGNORE = "ignore"


@dataclass(frozen=True, slots=True)
class NamedPools:
    """The pools that match one of `globs`, if there are any, and have all of `labels`."""

    globs: tuple[str, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()

    @classmethod
    def exactly(cls, *names: str) -> Self:
        return cls(tuple(map(glob.escape, sorted(names))))

    def includes(self, pool: Pool) -> bool:
        named = not self.globs or any(fnmatchcase(pool.name, pattern) for pattern in self.globs)
        return named and all(pool.labels.get(key) == value for key, value in self.labels)

    def __str__(self) -> str:
        """For a sentence, so without quotes."""
        return _flow(self, str)


RunOn = Scope | NamedPools


@dataclass(frozen=True, slots=True)
class Match:
    """The workloads that a rule is for: globs, all of which must match. Kinds match in any case."""

    kind: str = "*"
    namespace: str = "*"
    name: str = "*"
    release: str | None = None
    component: str = "*"
    """Which list of a resource that has several. Its main list has the empty name."""

    @classmethod
    def exactly(cls, kind: str, namespace: str, name: str) -> Self:
        """An object without a namespace may be deployed to any."""
        return cls(*(glob.escape(part) or "*" for part in (kind, namespace, name)))

    @property
    def given(self) -> dict[str, str]:
        """The globs that narrow it, by their keys in the config."""
        return {key: part for key, part in asdict(self).items() if part not in ("*", None)}

    def __str__(self) -> str:
        return flow_yaml(self.given)


@dataclass(frozen=True, slots=True)
class Rule:
    """One item of `rules` in `poolsync.yaml`. Only the first that matches a workload counts."""

    match: Match
    run_on: RunOn | None = None
    clears: tuple[str, ...] = ()
    reason: str | None = None
    restart: bool = False
    place: Place | None = None

    def before(self, hidden: "Rule | None") -> "Rule":
        """This rule, repeating what it would otherwise hide of one that matches later."""
        if hidden is None:
            return self
        run_on, restart = self.run_on or hidden.run_on, self.restart or hidden.restart
        return replace(self, run_on=run_on, clears=hidden.clears, restart=restart)

    def __str__(self) -> str:
        """As YAML on one line."""
        return flow_yaml(self._fields())

    def snippet(self, fold_match: bool = True) -> str:
        """As YAML to paste into the config. With `fold_match`, a long match takes several lines."""
        return config_item("rules", self._fields(), fold_match)

    def _fields(self) -> dict[str, Any]:
        rest = {"runOn": self.run_on, "clears": self.clears, "restart": self.restart}
        return {"match": self.match.given} | {key: value for key, value in rest.items() if value}


def config_item(key: str, fields: dict[str, Any], fold_match: bool = True) -> str:
    """One item of a list in the config, as YAML that fits a terminal."""
    lines = []
    for name, value in fields.items():
        line = f"    {name}: {flow_yaml(value)}"
        pools = value.globs if isinstance(value, NamedPools) else value if name == "pools" else ()
        if name == "match" and fold_match and len(line) > _WIDTH:
            first, *rest = (f"{k}: {_quoted(v)}" for k, v in value.items())
            line = f"    match: {{{first}"
            for pair in rest:
                fits = len(line.rpartition("\n")[2]) + len(pair) + 3 <= _WIDTH
                line += f", {pair}" if fits else f",\n      {pair}"
            line += "}"
        elif len(pools) > _POOLS_ON_ONE_LINE:
            parts = textwrap.wrap(line, _WIDTH - 6, break_long_words=False, break_on_hyphens=False)
            line = "\n      ".join(parts)
        lines.append(line)
    return f"{key}:\n  - " + "\n".join(lines).lstrip() + "\n"


def flow_yaml(value: Any) -> str:
    """A part of the config, on one line."""
    return _flow(value, _quoted)


def _flow(value: Any, spell: Callable[[str], str]) -> str:
    """YAML's flow style, with each string as `spell` gives it."""
    if isinstance(value, NamedPools):
        given = {"pools": value.globs, "labels": dict(value.labels)}
        value = {key: part for key, part in given.items() if part}
    if isinstance(value, dict):
        return f"{{{', '.join(f'{spell(k)}: {_flow(v, spell)}' for k, v in value.items())}}}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(spell, value))}]"
    return "true" if value is True else spell(str(value))


def _quoted(text: str) -> str:
    if _NO_STRING.fullmatch(text):
        return f"'{text}'"
    return text if re.fullmatch(r"\w[-\w./]*", text) else json.dumps(text, ensure_ascii=False)
