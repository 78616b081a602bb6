"""The one value that every command and the controller consume."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gitops.model.coverage import Coverage
from gitops.model.errors import Place
from gitops.model.findings import NOT_JUDGED, Code, Finding, in_order
from gitops.model.live import Live
from gitops.model.needs.related import Related
from gitops.model.pools import Pool, dearest_first
from gitops.model.rules import ConfigKey
from gitops.model.selectors import Requirement, Term
from gitops.model.slots import PodField, Slot
from gitops.model.taints import Toleration
from gitops.model.urls import identity
from gitops.model.wording import listed
from gitops.model.workloads import Ref


@dataclass(frozen=True, slots=True)
class Outcome:
    """What an edit does to one workload whose list changes."""

    cluster: str | None
    workload: Ref
    gains: tuple[str, ...] = ()
    loses: tuple[str, ...] = ()
    hook: bool = False
    """A hook has no pods to restart: it takes the new list at its next run."""
    pods: int | None = None
    """How many restart, if the workload was found in the cluster."""
    suspended: str | None = None
    """The Flux object that holds the edit back until it is resumed."""
    idle: bool = False
    """Whether it runs on no pool before the edit, or has no replicas."""
    holds: tuple[Pool, ...] = ()
    """The dedicated pools that a service gains without asking for their resource, dearest first."""
    addon: str | None = None
    """The EKS add-on whose catalogue entry the edit rests on, since it has no chart to render."""

    @property
    def restarts(self) -> bool:
        """Pods that the cluster shows count, even if no declared pool has a place for them."""
        return not self.hook and (not self.idle or bool(self.pods))


@dataclass(frozen=True, slots=True)
class Change:
    """The edit of one toleration list or one selector: what it gains and loses."""

    place: Place
    label: str
    added: tuple[Toleration, ...] = ()
    removed: tuple[Toleration, ...] = ()
    carried: tuple[Toleration, ...] = ()
    """Entries that were in effect already, copied because a list replaces the one below it."""
    outcomes: tuple[Outcome, ...] = ()
    field: PodField = PodField.TOLERATIONS
    values_added: Term = ()
    """Of a selector: the label values that it gains, each with its label and operator."""
    values_removed: Term = ()
    copies: bool = False
    """Whether it also writes down what a selector inherited, which the edit would replace."""

    @property
    def caveat(self) -> str | None:
        """For an edit that no render has proved."""
        addon = next((outcome.addon for outcome in self.outcomes if outcome.addon), None)
        return addon and f"This edit rests on the catalogue, as the add-on {addon} has no chart."

    @property
    def value_steps(self) -> list[tuple[str, str]]:
        """What happens to a selector, in words: `add` or `remove`, and what."""

        def named(one: Requirement, towards: str) -> str:
            listing = one.operator == "In" and self.field is not PodField.NODE_SELECTOR
            return f"{listed(one.values)} {towards} its list of {one.key}" if listing else str(one)

        removals = (("remove", named(one, "from")) for one in self.values_removed)
        return [*removals, *(("add", named(one, "to")) for one in self.values_added)]

    @property
    def narrows(self) -> bool:
        """Whether it may take nodes from a workload."""
        selects = self.field is PodField.NODE_SELECTOR
        refusing = any(selects or one.operator == "NotIn" for one in self.values_added)
        return refusing or bool(self.removed or self.values_removed)


@dataclass(frozen=True, slots=True)
class Edit:
    """One file before and after its changes, which rendering again has proved."""

    file: str
    before: bytes = field(repr=False)
    after: bytes = field(repr=False)
    changes: tuple[Change, ...] = ()

    @property
    def restarts(self) -> list[Outcome]:
        """One for each workload whose pods restart."""
        outcomes = (o for change in self.changes for o in change.outcomes if o.restarts)
        return list({(o.cluster, o.workload): o for o in outcomes}.values())


@dataclass(frozen=True, slots=True)
class ClusterPlan:
    """One cluster's part of a Plan: its pools, and which workload reaches which."""

    name: str | None
    pools: tuple[Pool, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    """As the files stand."""
    coverage_after: tuple[Coverage, ...] = ()
    """Once the edits are written."""
    lists: tuple[Slot, ...] = field(default=(), repr=False)
    """The toleration lists that the files hold, with the workloads in which they appear."""
    related: tuple[Related, ...] = field(default=(), repr=False)
    """The namespaces, claims, queues and the like that the files hold."""


@dataclass(frozen=True, slots=True)
class PoolRepository:
    """Another repository that pools were read from, and the revision that was read."""

    url: str
    ref: str
    folder: str
    """What the names of its files begin with."""
    commit: str | None = None
    """None for a mirror that is no checkout."""
    mirror: str | None = None
    """The local copy that stood in for it."""
    modified: bool = False
    """Whether the mirror has changes that are not committed."""

    def __str__(self) -> str:
        name, commit = identity(self.url), (self.commit or "")[:10]
        if self.mirror:
            state = f" ({commit}{', with uncommitted changes' * self.modified})" if commit else ""
            return f"{name} in the mirror {self.mirror}{state}"
        if self.ref == "HEAD" or (self.commit or "").startswith(self.ref):
            return f"{name} at {commit}"
        return f"{name} at {self.ref} ({commit})"


@dataclass(frozen=True, slots=True)
class Plan:
    """All that poolsync found in a fleet, and the edits that it would make."""

    clusters: tuple[ClusterPlan, ...] = ()
    findings: tuple[Finding, ...] = ()
    """As the files stand."""
    edits: tuple[Edit, ...] = ()
    remaining: tuple[Finding, ...] = ()
    """Once the edits are written."""
    inputs: frozenset[str] = field(default=frozenset(), repr=False)
    """The files that it was made from."""
    lacks_program: bool = False
    """Whether this machine is without Helm or kustomize, and something needed it."""
    prefix: str = ""
    """The folder that file names are relative to, from the repository's root."""
    live: Live | None = field(default=None, repr=False)
    accepted: tuple[Finding, ...] = ()
    """Those that the config accepts, as the files stand. They are not among `findings`."""
    off: tuple[Finding, ...] = field(default=(), repr=False)
    """Those whose severity is off. No report lists them."""
    unmatched: tuple[Finding, ...] = field(default=(), repr=False)
    """On the items of the config that match nothing in git, but may in the cluster."""
    pool_repositories: tuple[PoolRepository, ...] = ()
    mounts: tuple[str, ...] = field(default=(), repr=False)
    """What the names of other repositories' files begin with."""
    unused_mirrors: frozenset[str] = field(default=frozenset(), repr=False)
    """The URLs of those in the options that nothing referred to."""
    config_keys: frozenset[ConfigKey] = field(default=frozenset(), repr=False)
    """Those that no snippet may give a second time."""

    def is_foreign(self, file: str) -> bool:
        return any(f"{file}/".startswith(f"{mount}/") for mount in self.mounts)

    def pools_from(self, quote: Callable[[object], str] = str) -> str:
        """The revisions that it rests on, as a sentence. Empty if all pools are the fleet's own."""
        named = listed(map(quote, self.pool_repositories), 12)
        return named and f"Pools from {named}."

    def in_repository(self, file: str) -> str:
        """A file's name as git spells it. Another repository's keeps its address."""
        if self.is_foreign(file):
            return file
        return posixpath.normpath(posixpath.join(self.prefix, file))

    @classmethod
    def refused(cls, problems: Iterable[Finding], prefix: str = "") -> "Plan":
        """A plan of nothing but the reasons why there is none."""
        findings = in_order(problems)
        return cls(findings=findings, remaining=findings, prefix=prefix)

    @property
    def edited(self) -> str:
        """What the edits change, in a word or three."""
        lists = {c.field is PodField.TOLERATIONS for edit in self.edits for c in edit.changes}
        return " and ".join("tolerations" if one else "selectors" for one in sorted(lists)[::-1])

    @property
    def has_work(self) -> bool:
        """Whether `sync` would write anything."""
        return bool(self.edits or (self.live and self.live.patches))

    @property
    def priced_outcomes(self) -> list[Outcome]:
        """Those of the edits that let a service hold a dedicated node, the dearest first."""
        outcomes = (o for edit in self.edits for change in edit.changes for o in change.outcomes)
        priced = dict.fromkeys(outcome for outcome in outcomes if outcome.holds)
        return sorted(priced, key=lambda outcome: dearest_first(outcome.holds[0]))

    @property
    def not_judged(self) -> tuple[Finding, ...]:
        """What was seen, and neither judged nor accepted. Switching it off does not judge it."""
        return tuple(f for f in (*self.findings, *self.off) if f.code in NOT_JUDGED)

    @property
    def complete(self) -> bool:
        """Whether everything could be judged, aside from what `--base` has excused."""
        return not any(f.code is Code.UNREADABLE and f.is_error for f in self.findings)
