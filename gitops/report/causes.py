"""Gathers the findings and edits that have one cause, so that a report tells each once."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Final, Generic, TypeVar

from gitops.cost.holding import holding
from gitops.model.errors import Place
from gitops.model.findings import Finding
from gitops.model.grouping import grouped
from gitops.model.plan import Change, Edit, Outcome
from gitops.model.taints import Taint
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
            pools, taints = _phrases(self.findings)
            phrases = "some pools" if self._pools_differ else pools, taints
            for own, of_all in zip(_phrases([first]), phrases, strict=True):
                message = message.replace(own, of_all) if message.count(own) == 1 else message
        one_place = all(self._spot(finding) == first.place for finding in self.findings)
        place = first.place if one_place else None
        return replace(first, message=message, place=place, snippet=self._snippet or first.snippet)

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

    def in_brief(self, quote: Quote = str) -> str:
        """`gap: DaemonSet logs/shipper in prod, on gpu`."""
        subjects = self.workloads or _each(f.place.file for f in self.findings if f.place)
        pools = _each(pool for finding in self.findings for pool in finding.pools)
        about = f": {listed(map(quote, subjects), FEW)}" if subjects else ""
        on = f", on {listed(map(quote, pools), _MOST_ROWS)}" if pools else ""
        return f"{self.findings[0].code}{about}{in_clusters(self.clusters, quote)}{on}"

    def rule_note(self, quote: Quote = str) -> str:
        """Where the snippet is right for the first alone."""
        first = self.findings[0]
        if self._snippet or not first.rule:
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
            pools = f" ({pools_named(map(quote, finding.pools))})" if self._pools_differ else ""
            return f"{quote(what)}{pools}" if what else ""

        several, everywhere, first = bool(self.workloads[1:]), self.clusters, self.told
        spots, names = (grouped((key(f), f) for f in self.findings) for key in (spot, name))
        if first.place or not any(spots):
            return [listed(names, FEW)] if any(names) else []
        # Each of these rows is something to do, and not just one more example.
        to_paste = first.snippet and not first.rule
        to_do = to_paste or isinstance(self._spot(first), str)
        by_name = several and (len(names) == len(spots) if to_paste else len(names) <= len(spots))
        rows = []
        for head, some in (names if by_name else spots).items():
            clusters = FindingGroup(some).clusters
            where = "" if clusters == everywhere else in_clusters(clusters, quote)
            each = _each(map(spot if by_name else name, some))
            # Places are long, and nobody needs to visit those that `sync` edits.
            spared = by_name and first.fixable and each[1:]
            rest = counted(len(each), "place") if spared else listed(each, 2)
            rows.append(": ".join(filter(None, [f"{head}{where}".strip(), rest])))
        return at_most(rows, _MOST_FIXES if to_do else _MOST_ROWS)

    @cached_property
    def _snippet(self) -> str | None:
        """One for all of them. A few rules that go into the same lists stand under one key."""
        needs = grouped((finding.snippet or "", finding.cluster) for finding in self.findings)
        if len(needs) > _MOST_ROWS or len({*map(frozenset, needs.values())}) > 1:
            return None
        first, *others = needs
        return first + "".join(snippet.partition("\n")[2] for snippet in others)

    @cached_property
    def _pools_differ(self) -> bool:
        """From one workload to the next, as they may where each is given a rule."""
        named = grouped((str(f.workload), pool) for f in self.findings for pool in _named(f)[0])
        return len({*map(frozenset, named.values())}) > 1

    @cached_property
    def _is_reworded(self) -> bool:
        return any(finding.message != self.findings[0].message for finding in self.findings)

    def _spot(self, finding: Finding) -> Place | str | None:
        """What its row stands for: the host that is at fault, or else its place."""
        host = finding.shared.host if finding.shared and self._is_reworded else None
        return host or finding.place


@dataclass(frozen=True)
class ClusterRow(Generic[T]):
    """A line of a report about one cluster, which other clusters may share."""

    item: T
    cluster: str | None
    gist: Hashable
    """What the line says, but for the names of its pools."""
    pools: Hashable = ()


def by_cause(findings: Iterable[Finding], verbose: bool = False) -> list[FindingGroup]:
    """In the order in which each cause first comes. With `verbose`, each finding is alone."""
    if verbose:
        return [FindingGroup([finding]) for finding in findings]
    findings = list(findings)
    position = {id(finding): number for number, finding in enumerate(findings)}
    parts = chain.from_iterable(map(_worth_telling_apart, grouped(_with_causes(findings)).values()))
    in_order = sorted(parts, key=lambda part: position[id(part[0])])
    together = grouped((_pasted_with(part), part) for part in in_order)
    return [FindingGroup([*chain(*same)]) for same in together.values()]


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
) -> Iterator[tuple[Outcome, str]]:
    """One for each workload that fares alike in several clusters, with ` in a, b and c`."""

    def fate(one: Outcome) -> Hashable:
        rest = replace(one, cluster=None, workload=replace(one.workload, source=""), holds=())
        return replace(rest, gains=(), loses=()), bool(one.gains), bool(one.loses), holding(one)

    rows = (ClusterRow(one, one.cluster, fate(one), (one.gains, one.loses)) for one in outcomes)
    for same, where in gathered(rows, quote, verbose):
        gains = _each(pool for outcome in same for pool in outcome.gains)
        loses = _each(pool for outcome in same for pool in outcome.loses)
        yield replace(same[0], gains=gains, loses=loses), where


def gathered(
    rows: Iterable[ClusterRow[T]], quote: Quote, verbose: bool
) -> Iterator[tuple[list[T], str]]:
    """The items that several clusters have alike, with ` in a, b and c`."""
    for alike in grouped((row.gist, row) for row in rows).values():
        apart = verbose or len({row.cluster for row in alike}) == 1
        for part in ([row] for row in alike) if apart else _each_or_all(alike, lambda r: r.pools):
            yield [row.item for row in part], in_clusters((row.cluster for row in part), quote)


def in_clusters(clusters: Iterable[str | None], quote: Quote = str) -> str:
    """` in a, b, c and 197 more`, or nothing where the config names no clusters."""
    return in_cluster(listed(map(quote, _each(clusters))))


def at_most(rows: list[str], most: int) -> list[str]:
    return rows if len(rows) <= most else [*rows[: most - 1], f"and {len(rows) - most + 1:,} more"]


def _with_causes(findings: Iterable[Finding]) -> Iterator[tuple[Hashable, Finding]]:
    """Workloads share a cause only if the same pools and taints are named for each of them."""
    for (cause, _), of_one in grouped(((_cause(f), str(f.workload)), f) for f in findings).items():
        # Each cluster may have its own name for a pool, and many may each have a value for a taint.
        for part in _each_or_all(of_one, lambda finding: _named(finding)[1]):
            named = [frozenset(chain(*facts)) for facts in zip(*map(_named, part), strict=True)]
            yield from (((cause, *named), finding) for finding in part)


def _cause(finding: Finding) -> Hashable:
    """All that a report says of it, but for the names of workloads, places, pools and taints."""
    said = finding.shared.message if finding.shared else finding.message
    for phrase in _phrases([finding]):
        said = said.replace(phrase, "") if said.count(phrase) == 1 else said
    keys = frozenset((taint.key, taint.effect) for taint in _named(finding)[1])
    kind = finding.code, finding.severity, finding.fixable, finding.acceptance, finding.owner
    return kind, said, keys, bool(finding.workload), None if finding.rule else finding.snippet


def _named(finding: Finding) -> tuple[Sequence[str], Sequence[Taint]]:
    """Its pools and its taints, as far as its message names them."""
    pools, taints = (finding.message.count(phrase) == 1 for phrase in _phrases([finding]))
    return finding.pools if pools else (), finding.taints if taints else ()


def _each_or_all(items: list[T], detail: Callable[[T], Hashable]) -> Iterable[list[T]]:
    """Apart by a detail if it has only a few values, and else together."""
    parts = grouped((detail(item), item) for item in items)
    return parts.values() if len(parts) <= FEW else [items]


def _worth_telling_apart(alike: list[Finding]) -> Iterable[list[Finding]]:
    """A few rules are each worth giving, and a few workloads that share no list a heading each."""
    by_place = len(alike) <= FEW and FindingGroup(alike).workloads[1:]
    return _each_or_all(alike, lambda finding: (finding.snippet, by_place and finding.place))


def _pasted_with(part: list[Finding]) -> Hashable:
    """The same for the rules that have one cause, and that the same clusters need."""
    first = part[0]
    if not first.rule or any(finding.snippet != first.snippet for finding in part):
        return id(first)
    return _cause(first), _named(first)[1], FindingGroup(part).clusters


def _phrases(findings: Sequence[Finding]) -> tuple[str, str]:
    """Their pools and their taints, as a message about a workload names them."""
    placing = [finding for finding in findings if finding.workload]
    pools = {pool for finding in placing for pool in finding.pools}
    taints = sorted({taint for finding in placing for taint in finding.taints})
    return pools_named(pools) if pools else "", listed(taints, FEW)


def _each(items: Iterable[T | None]) -> tuple[T, ...]:
    return tuple(filter(None, dict.fromkeys(items)))
