"""Says, in a commit's message, which pool caused which change."""

import textwrap
from collections.abc import Iterator
from functools import partial

from gitops.cost.holding import holding
from gitops.model.plan import Change, Plan
from gitops.model.pools import Pool
from gitops.model.taints import Toleration
from gitops.model.wording import counted, in_cluster, pools_named, printable
from gitops.model.workloads import Role

_WIDTH = 72
_named = partial(pools_named, most=12)


def subject(plan: Plan) -> str:
    changes = [change for edit in plan.edits for change in edit.changes]
    outcomes = [outcome for change in changes for outcome in change.outcomes]
    gained = {pool for outcome in outcomes for pool in outcome.gains}
    lost = {pool for outcome in outcomes for pool in outcome.loses}
    if not gained and not lost:
        adding = any(c.added or c.values_added for c in changes)
        pruning = any(c.removed or c.values_removed for c in changes) and not adding
        what = plan.edited or "tolerations"
        return f"Remove {what} that no pool needs" if pruning else f"Update {what}"
    verb = "tolerate" if any(c.added for c in changes) else "reach"
    agents = {
        row.workload.ref
        for cluster in plan.clusters
        for row in cluster.coverage
        if row.workload.role is Role.AGENT
    }
    roles = {"agents" if o.workload in agents else "services" for o in outcomes if o.loses}

    def worded(gained_pools: str, lost_pools: str) -> str:
        parts = [f"{verb} {gained_pools}"] * bool(gained)
        parts += [f"keep {' and '.join(sorted(roles))} off {lost_pools}"] * bool(lost)
        text = ", and ".join(parts)
        return text[0].upper() + text[1:]

    named = printable(worded(pools_named(gained), pools_named(lost)))
    if len(named) <= _WIDTH:
        return named
    return worded(counted(len(gained), "pool"), counted(len(lost), "pool"))


def commit_message(plan: Plan) -> str:
    pools = [pool for cluster in plan.clusters for pool in cluster.pools]
    paragraphs = [
        "\n".join(_lines(plan.in_repository(edit.file), change, pools))
        for edit in plan.edits
        for change in edit.changes
    ]
    if origin := plan.pools_from():
        paragraphs.append(_wrapped(origin))
    return "\n\n".join([subject(plan), *paragraphs, *_left_as_it_is(plan)]) + "\n"


def _left_as_it_is(plan: Plan) -> Iterator[str]:
    """Why a workload that is edited is not given every pool that it misses."""
    outcomes = (o for edit in plan.edits for change in edit.changes for o in change.outcomes)
    edited = {(outcome.cluster, outcome.workload) for outcome in outcomes}
    items = [
        _item(
            f"{f.code} of {f.workload}{in_cluster(f.cluster)} on {_named(f.pools)}: "
            f"{f.acceptance.reason}"
        )
        for f in plan.accepted
        if f.acceptance and f.pools and (f.cluster, f.workload) in edited
    ]
    if items:
        yield "\n".join(["Accepted, and so not fixed:", *items])


def _lines(file: str, change: Change, pools: list[Pool]) -> Iterator[str]:
    # A name from the repository must not start a line, where it could pose as a trailer.
    yield printable(f"In {file}, {change.label}:")
    gained = {pool for outcome in change.outcomes for pool in outcome.gains}
    lost = {pool for outcome in change.outcomes for pool in outcome.loses}
    for verb, entries, why, moved in (
        ("remove", change.removed, "which opened", lost),
        ("add", change.added, "for", gained),
    ):
        for entry in entries:
            causes = {p.name for p in pools if p.name in moved and _opens(entry, p)}
            yield _item(f"{verb} {entry}" + (f", {why} {_named(causes)}" if causes else ""))
    yield from (_item(f"{verb} {what}") for verb, what in change.value_steps)
    for outcome in change.outcomes:
        effects = [f"gains {_named(outcome.gains)}"] * bool(outcome.gains)
        effects += [f"leaves {_named(outcome.loses)}"] * bool(outcome.loses)
        where = in_cluster(outcome.cluster)
        what = " and ".join(effects) or "keeps its pools"
        price = f", and {holding(outcome)}" if outcome.holds else ""
        yield _item(f"{outcome.workload}{where} {what}{price}")


def _opens(entry: Toleration, pool: Pool) -> bool:
    return any(entry.tolerates(taint) for taint in (*pool.taints, *pool.startup_taints))


def _item(text: str) -> str:
    return _wrapped(text, "- ")


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
