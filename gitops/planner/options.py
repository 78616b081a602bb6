"""How a plan is made. None of this comes from the repository."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gitops.model.taints import Taint
from gitops.render.renderer import RenderOptions
from gitops.sources.memo import Memo

Progress = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is."""


@dataclass(frozen=True, slots=True)
class Options:
    """The settings of `make_plan`."""

    cluster: str | None = None
    """Plan for this cluster alone. An edit is still proved for every cluster that it reaches."""
    prune: bool = False
    render: RenderOptions = field(default_factory=RenderOptions)
    progress: Progress = lambda *_: None
    carried: frozenset[Taint] = frozenset()
    """The taints of live nodes. An entry for one is not stale, though no pool has it."""
    only_add: bool = False
    """Leave leaks open, since closing one removes an entry."""
    memo: Memo = field(default_factory=Memo, compare=False)
    """A process that plans commit after commit passes the same one, and parses what changed."""
