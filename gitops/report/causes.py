"""Gathers the findings and edits that have one cause, so that a report tells each once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Final, TypeVar

from gitops.cost.holding import holding
from gitops.model.errors import Place
from gitops.model.findings import Finding
from gitops.model.grouping import grouped
from gitops.model.plan import Change, Edit, Outcome
from gitops.model.wording import counted, in_cluster, listed, pools_named
from gitops.report.accepting import Quote

T = TypeVar("T")

FEW: Final = 3
"""So many are worth reading one by one."""
HOW_TO_SEE_ALL: Final = (
    "Findings with one cause are told once. `poolsync check --verbose` lists each."
)
_MOST_ROWS = 8
_MOST_FIXES = 20


@dataclass(frozen=True)
class FindingGroup:
    """Findings that differ only in whom and where they strike."""

    findings: Sequence[Finding]

    @cached_property
    def told(self) -> Finding:
        """The first, reworded to speak for all. It has a place only if that is the place of all."""
        first = self.findings[0]
        message = first.message
        if self._is_reworded and first.shared:
            message = first.shared.message
        elif self._is_reworded:
            for own, of_all in zip(_phrases([first]), _phrases(self.findings), strict=True):
                message = message.replace(own, of_all) if message.count(own) == 1 else message
        one_place = all(self._spot(finding) == first.place for finding in self.findings)
        return replace(first, message=message, place=first.place if one_place else None)

    @property
    def clusters(self) -> tuple[str, ...]:
        return _each(finding.cluster for finding in self.findings)

    @property
    def workloads(self) -> tuple[str, ...]:
        return _each(str(finding.workload or "") for finding in self.findings)

    @property
    def is_abridged(self) -> bool:
        return self._is_reworded or len(self.findings) > FEW

    @property
    def times(self) -> str:
        """`, 281 times`, unless its one workload and its clusters say it all."""
        return f", {len(self.findings):,} times" if self.workloads[1:] or self.rows() else ""

    def subject(self, quote: Quote = str) -> str:
        """`DaemonSet logs/shipper`, or `12 workloads`. Empty for findings on files and pools."""
        names = self.workloads
        return counted(len(names), "workload") if names[1:] else "".join(map(quote, names))

    def rule_note(self, quote: Quote = str) -> str:
        """Where the snippet is right for the first alone."""
        first = self.findings[0]
        if all(finding.snippet == first.snippet for finding in self.findings):
            return ""
        whose = f"{quote(first.workload)}{in_cluster(first.cluster, quote)}"
        return f"That rule is for {whose}. Each of the others needs one too; a match takes globs."

    def rows(self, quote: Quote = str, at: Callable[[Place], str] = str) -> list[str]:
        """Who is struck, and where: by workload or by place, whichever takes fewer rows."""

        def spot(finding: Finding) -> str:
            where = self._spot(finding) or ""
            return where and quote(at(where) if isinstance(where, Place) else where)

        def name(finding: Finding) -> str:
            shared = finding.shared if self._is_reworded else None
            what = shared.what if shared else finding.workload if several else None
            return quote(what) if what else ""

        several, everywhere, first = bool(self.workloads[1:]), self.clusters, self.told
        spots, names = (grouped((key(f), f) for f in self.findings) for key in (spot, name))
        if first.place or not any(spots):
            return [listed(names, FEW)] if any(names) else []
        by_name = several and len(names) <= len(spots)
        rows = []
        for head, some in (names if by_name else spots).items():
            clusters = FindingGroup(some).clusters
            where = "" if clusters == everywhere else in_clusters(clusters, quote)
            rest = listed(_each(map(spot if by_name else name, some)), 2)
            rows.append(": ".join(filter(None, [f"{head}{where}".strip(), rest])))
        # Each of these rows is something to do, and not just one more example.
        to_do = (first.snippet and not first.rule) or isinstance(self._spot(first), str)
        return at_most(rows, _MOST_FIXES if to_do else _MOST_ROWS)

    @cached_property
    def _is_reworded(self) -> bool:
        return any(finding.message != self.findings[0].message for finding in self.findings)

    def _spot(self, finding: Finding) -> Place | str | None:
        """What its row stands for: the host that is at fault, or else its place."""
        host = finding.shared.host if finding.shared and self._is_reworded else None
        return host or finding.place


def by_cause(findings: Iterable[Finding], verbose: bool = False) -> list[FindingGroup]:
    """In the order in which each cause first comes. With `verbose`, each finding is alone."""
    if verbose:
        return [FindingGroup([finding]) for finding in findings]
    findings = list(findings)
    position = {id(finding): number for number, finding in enumerate(findings)}
    parts = chain.from_iterable(map(_worth_telling_apart, grouped(_with_causes(findings)).values()))
    return [FindingGroup(part) for part in sorted(parts, key=lambda part: position[id(part[0])])]


def alike_edits(edits: Iterable[Edit], verbose: bool = False) -> list[list[Edit]]:
    """Those that make the same changes in more than a few files stand together."""

    def effect(change: Change) -> Change:
        return replace(change, place=Place(""), outcomes=())

    groups = grouped(
        (edit.file if verbose else (*map(effect, edit.changes),), edit) for edit in edits
    )
    parts = ([same] if len(same) > FEW else [[edit] for edit in same] for same in groups.values())
    return sorted(chain.from_iterable(parts), key=lambda same: same[0].file)


def across_clusters(
    outcomes: Iterable[Outcome], quote: Quote = str, verbose: bool = False
) -> list[tuple[Outcome, str]]:
    """One for each workload that fares alike in several clusters, with ` in a, b and c`."""

    def fate(one: Outcome) -> Hashable:
        rest = replace(one, cluster=None, workload=replace(one.workload, source=""), holds=())
        return replace(rest, gains=(), loses=()), bool(one.gains), bool(one.loses), holding(one)

    merged = []
    for same in grouped((one if verbose else fate(one), one) for one in outcomes).values():
        gains = _each(pool for outcome in same for pool in outcome.gains)
        loses = _each(pool for outcome in same for pool in outcome.loses)
        where = in_clusters((outcome.cluster for outcome in same), quote)
        merged.append((replace(same[0], gains=gains, loses=loses), where))
    return merged


def in_clusters(clusters: Iterable[str | None], quote: Quote = str) -> str:
    """` in a, b, c and 197 more`, or nothing where the config names no clusters."""
    return in_cluster(listed(map(quote, _each(clusters))))


def at_most(rows: list[str], most: int) -> list[str]:
    return rows if len(rows) <= most else [*rows[: most - 1], f"and {len(rows) - most + 1:,} more"]


def _with_causes(findings: Iterable[Finding]) -> Iterator[tuple[Hashable, Finding]]:
    """Each cluster has its own names for its pools, so those only tell causes apart within one."""
    variants: dict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for finding in findings:
        said = finding.shared.message if finding.shared else finding.message
        pools, taints = (said.count(phrase) == 1 for phrase in _phrases([finding]))
        for phrase in _phrases([finding]):
            said = said.replace(phrase, "\0") if said.count(phrase) == 1 else said
        cause = (
            (finding.code, finding.severity, finding.fixable, finding.acceptance, finding.owner),
            (said, bool(finding.workload), None if finding.rule else finding.snippet),
            taints and frozenset((taint.key, taint.effect) for taint in finding.taints),
        )
        own, seen = (
            (pools and finding.pools, taints and finding.taints),
            variants[cause, finding.cluster],
        )
        yield (cause, seen.setdefault(own, len(seen))), finding


def _worth_telling_apart(alike: list[Finding]) -> Iterable[list[Finding]]:
    """A few rules are each worth giving, and a few workloads that share no list a heading each."""
    if 1 < len(by_rule := grouped((finding.snippet, finding) for finding in alike)) <= FEW:
        return by_rule.values()
    if len(alike) <= FEW and FindingGroup(alike).workloads[1:]:
        return grouped((finding.place, finding) for finding in alike).values()
    return [alike]


def _phrases(findings: Sequence[Finding]) -> tuple[str, str]:
    """Their pools and their taints, as a message about a workload names them."""
    placing = [finding for finding in findings if finding.workload]
    pools = {pool for finding in placing for pool in finding.pools}
    taints = sorted({taint for finding in placing for taint in finding.taints})
    return pools_named(pools) if pools else "", listed(taints, FEW)


def _each(items: Iterable[T | None]) -> tuple[T, ...]:
    return tuple(filter(None, dict.fromkeys(items)))
