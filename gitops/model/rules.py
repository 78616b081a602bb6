"""Where a workload belongs, as its owner or the catalogue says."""

from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from gitops.model.errors import Place
from gitops.model.pools import Pool


class Scope(StrEnum):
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

    def includes(self, pool: Pool) -> bool:
        named = not self.globs or any(fnmatchcase(pool.name, glob) for glob in self.globs)
        return named and all(pool.labels.get(key) == value for key, value in self.labels)

    def __str__(self) -> str:
        pools = [f"pools: [{', '.join(self.globs)}]"] if self.globs else []
        pairs = ", ".join(f"{key}: {value}" for key, value in self.labels)
        return f"{{{', '.join([*pools, *([f'labels: {{{pairs}}}'] if pairs else [])])}}}"


RunOn = Scope | NamedPools


@dataclass(frozen=True, slots=True)
class Match:
    """Globs, all of which must match. Kinds match in any case."""

    kind: str = "*"
    namespace: str = "*"
    name: str = "*"
    release: str | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    match: Match
    run_on: RunOn | None = None
    clears: tuple[str, ...] = ()
    reason: str | None = None
    restart: bool = False
    place: Place | None = None
