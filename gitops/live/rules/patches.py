"""Whether a DaemonSet may be patched, and with what."""

from dataclasses import dataclass

from gitops.derive.list_changes import usual_entries
from gitops.derive.misplacement import needs_a_selector, newly_misplaced
from gitops.derive.needs.namespaces import whitelist_refusal
from gitops.derive.spelling import ProposedList
from gitops.live.rules.pair import LivePair
from gitops.model.live import DAEMON_SET, MOST_PATCHES, OPT_OUT, Patch, PatchRecord
from gitops.model.owners import PatchMode
from gitops.model.rules import Match, Rule, RunOn
from gitops.model.taints import Toleration, endures


@dataclass(frozen=True, slots=True)
class PatchDecision:
    """The patch for one live workload, or the reason why it gets none."""

    patch: Patch | None = None
    obstacle: str = ""
    """Why there is no patch, though the DaemonSet needs entries."""
    rule: str | None = None
    """The rule that would remove the obstacle."""
    reverted: bool = False


def decide(pair: LivePair, mode: PatchMode, remembered: PatchRecord | None) -> PatchDecision:
    """`remembered` is its record in the ledger."""
    live, verdict = pair.live, pair.verdict
    if live.ref.kind != DAEMON_SET:
        return PatchDecision()
    ours = pair.vouched_for and not pair.owner.fights_back and not live.opted_out
    unfinished = Patch(live) if live.claimed and ours and mode is not PatchMode.REPORT else None
    if verdict.coverage.withheld and not verdict.needs:
        why = f"an entry would also put it on {needs_a_selector(verdict.keep_off)}"
        return PatchDecision(unfinished, why)
    if not verdict.needs:
        return PatchDecision(unfinished)
    if refusal := _refusal(pair, mode):
        return PatchDecision(unfinished, *refusal)
    insertions = _insertions(pair)
    if forbidden := whitelist_refusal(verdict.coverage.pod, (entry for _, entry in insertions)):
        return PatchDecision(unfinished, forbidden)

    needs = frozenset(map(str, verdict.needs))
    last = live.record or remembered or PatchRecord()
    undone = last.count if last.taints & needs else 0
    if undone >= MOST_PATCHES:
        return PatchDecision(unfinished, reverted=True)
    gains = (verdict.coverage.gaps - verdict.coverage.withheld) & verdict.coverage.reach.equipped
    record = PatchRecord(needs | _still_met(pair, last), undone + 1, live.uid)
    return PatchDecision(Patch(live, insertions, tuple(sorted(gains)), record))


def _refusal(pair: LivePair, mode: PatchMode) -> tuple[str, str | None] | None:
    owner = pair.owner
    if owner.fights_back:
        return "its owner would undo that", None
    if pair.live.opted_out:
        return f"its annotation {OPT_OUT} opts it out", None
    if mode is PatchMode.REPORT:
        return "--patch, or a PoolSync's spec.live, is set to report", None
    if not mode.covers(owner):
        return "it has an owner, so that takes --patch all, or live: all in a PoolSync", None

    rules = (pair.rule, pair.git.after.policy.rule if pair.git else None)
    where, coverage = pair.verdict.context.place_for_rule(pair.rule), pair.verdict.coverage
    if not pair.vouched_for:
        why = "git does not hold it in this namespace, and no rule names that namespace"
        # Spelling out the default would overrule git's rule, or open the pools that are undecided.
        run_on = None if any(rules) or coverage.undecided else coverage.policy.run_on
        way_out = f"To allow patches, add this rule {where or 'to poolsync.yaml'}"
        return f"{why}. {way_out}", _allowing(pair, run_on)
    if not pair.verdict.workload.traits.disruptive or any(r and r.restart for r in rules):
        return None
    if first := next(filter(None, rules), None):
        return f"its restart disturbs a node. Add restart: true to the rule at {first.place}", None
    way_out = f"Put this rule {where}" if where else "This rule allows it"
    return f"its restart disturbs a node. {way_out}", _allowing(pair, None)


def _allowing(pair: LivePair, run_on: RunOn | None) -> str:
    ref, restart = pair.live.ref, pair.verdict.workload.traits.disruptive
    rule = Rule(Match.exactly(ref.kind, ref.namespace, ref.name), run_on, restart=restart)
    return rule.before(pair.rule).snippet(fold_match=False)


def _still_met(pair: LivePair, record: PatchRecord) -> frozenset[str]:
    """The taints of earlier patches that a pool still has, so that the record stays short."""
    coverage = pair.verdict.coverage
    pools = pair.verdict.context.index.among(
        coverage.belongs | coverage.reach.lands if record.taints else ()
    )
    return record.taints & {str(t) for pool in pools for t in coverage.taints_met_on(pool)}


def _insertions(pair: LivePair) -> tuple[tuple[int, Toleration], ...]:
    """Git's entries in git's order, if they will do: then applying git restarts nothing again."""
    present, needs = pair.live.workload.declared, pair.verdict.needs
    in_git = pair.git.after.workload.tolerations if pair.git else ()

    def position(entry: Toleration) -> int:
        later = in_git[in_git.index(entry) + 1 :] if entry in in_git else ()
        met = [taint for taint in needs if entry.tolerates(taint)]
        for index, old in enumerate(present):
            # Eviction obeys the first matching entry.
            if old in later or (old.seconds is not None and any(map(old.tolerates, met))):
                return index
        return len(present)

    placed = ((position(entry), entry) for entry in _entries(pair, in_git))
    return tuple(sorted(placed, key=lambda insertion: insertion[0]))


def _entries(pair: LivePair, in_git: tuple[Toleration, ...]) -> list[Toleration]:
    verdict = pair.verdict
    usual = usual_entries(verdict)
    borrowed = [
        entry
        for entry in dict.fromkeys(in_git)
        if entry.key
        and entry.seconds is None
        and entry not in verdict.workload.declared
        and any(map(entry.tolerates, verdict.needs))
    ]
    if not pair.git or not all(endures(borrowed, taint) for taint in verdict.needs):
        return usual
    # Git's entries may rely on a selector that the cluster does not have yet.
    if newly_misplaced(verdict, verdict, borrowed):
        return usual
    # Together with an entry that git lacks, they could open a pool that neither opens alone.
    proposed = ProposedList([verdict])
    opened = {pool for _, pool in proposed.unintended(borrowed) - proposed.unintended(usual)}
    return borrowed if opened <= pair.git.after.reach.lands else usual
