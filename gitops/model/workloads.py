"""Anything that puts pods on nodes, reduced to what decides where they go."""

from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Literal

from gitops.model.errors import Place
from gitops.model.needs.pod import ClaimRef, Need, PodAffinityTerm
from gitops.model.resources import ResourceList
from gitops.model.rules import Match, Scope
from gitops.model.selectors import Selector, Term
from gitops.model.taints import Toleration

LabelSet = tuple[tuple[str, str], ...]


class Role(StrEnum):
    """What a workload is for: an agent runs on each node, and a service on any that suits it."""

    AGENT = "agent"
    SERVICE = "service"


class StackPart(StrEnum):
    """What an agent does for an accelerator. Each pool that has one needs every part."""

    DEVICE_PLUGIN = "device-plugin"
    DRIVER = "driver"
    EXPORTER = "exporter"


@dataclass(frozen=True, slots=True, order=True)
class Ref:
    """The identity of a workload: an object, and which of its toleration lists is meant."""

    kind: str
    namespace: str
    name: str
    component: str = ""
    """Which list, where a custom resource holds several."""
    source: str = ""
    """The key of the source that yields it."""
    ordinal: int = 0
    """Tells apart the objects of one source that have the same name."""

    @property
    def short(self) -> str:
        """Its name and component, for a table that shows the rest apart."""
        return f"{self.name} ({self.component})" if self.component else self.name

    def matches(self, match: Match, release: str | None) -> bool:
        """`release` is the Helm release that renders it, if one does."""
        return (
            fnmatchcase(self.name, match.name)
            and fnmatchcase(self.kind.lower(), match.kind.lower())
            and fnmatchcase(self.namespace, match.namespace)
            and fnmatchcase(self.component, match.component)
            and (
                match.release is None
                or (release is not None and fnmatchcase(release, match.release))
            )
        )

    def __str__(self) -> str:
        return f"{self.kind} {f'{self.namespace}/' if self.namespace else ''}{self.short}"


@dataclass(frozen=True, slots=True)
class Traits:
    """The facts about a workload that the catalogue knows and its manifest does not say."""

    run_on: Scope | None = None
    vendor: str | None = None
    """The accelerator that it serves."""
    clears: tuple[str, ...] = ()
    """Keys of the startup taints that it removes."""
    labeller: str | None = None
    """The family of run-time labels that it sets."""
    disruptive: bool = False
    """Whether its restart disturbs a node."""
    provides: tuple[StackPart, ...] = ()
    """For the accelerators of `vendor`."""
    brings: tuple[str, ...] = ()
    """The labellers that it is or starts, apart from `labeller`."""
    installed_with: tuple[str, ...] = ()
    """The labellers that come with its operator's chart."""


@dataclass(frozen=True, slots=True)
class Fallback:
    """The other objects whose list an operator uses for a workload that has none."""

    kind: str
    name: str
    """A glob."""
    any_namespace: bool
    in_use: bool


@dataclass(frozen=True, slots=True)
class Workload:
    """Something that makes pods, with one toleration list: a DaemonSet, say, or an operator's."""

    ref: Ref
    role: Role
    declared: tuple[Toleration, ...] = ()
    """The list as rendered."""
    states_list: bool = field(default=False, compare=False, repr=False)
    """Whether it has the key, even with no entry under it."""
    list_hidden: bool = field(default=False, compare=False, repr=False)
    """Whether values that cannot be read may set another list."""
    when_empty: tuple[Toleration, ...] = ()
    """What its operator uses in place of an empty list."""
    appended: tuple[Toleration, ...] = ()
    """What its operator always adds."""
    fallbacks: tuple[Fallback, ...] = ()
    """The first that is found counts."""
    selector: Selector = field(default_factory=Selector)
    other_affinity: str = field(default="", compare=False, repr=False)
    """A digest of all in its affinity that `selector` leaves out."""
    left_to_operator: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Those of `nodeSelector` and `affinity` that are unset, and that its operator may fill."""
    resources: frozenset[str] = frozenset()
    """The extended resources that it requests."""
    requests: ResourceList | None = None
    """Of one pod, without its overhead. None where an operator or a placeholder decides them."""
    amounts: tuple[tuple[str, int], ...] = ()
    """How many of each extended resource one pod requests, where that is known."""
    size_unknown: bool = False
    """Whether one of its quantities is malformed."""
    overhead: ResourceList | None = None
    replicas: int | None = None
    """The most pods that it runs at once, if it says."""
    daemon: bool = False
    """Whether the DaemonSet controller places it. A hook can be that, and still a service."""
    labels: LabelSet = field(default=(), compare=False, repr=False)
    """Of its pods. One may be a hash of the values, so an edit is free to change them."""
    host_network: bool = False
    runtime_class: str | None = None
    claims: tuple[ClaimRef, ...] = ()
    pod_affinity: tuple[PodAffinityTerm, ...] = ()
    """The required terms."""
    ties: tuple[Need, ...] | None = field(default=None, compare=False, repr=False)
    """What its pod affinity, and that of others, comes to. None until its cluster is known."""
    queue: str = ""
    """Its LocalQueue in Kueue."""
    hook: bool = False
    release: str | None = None
    suspended: str | None = None
    """The Flux object whose suspension keeps changes in git from reaching it."""
    addon: str | None = None
    """The EKS add-on that deploys it. It is then known from the catalogue, and from no render."""
    traits: Traits = field(default_factory=Traits)
    refusals: tuple[str, ...] = ()
    """Why the API server would refuse its list."""
    place: Place | None = None
    """Where its list is set, or would be."""
    template: str | None = None
    """The file that renders it: by its name in the tree if it is there, else within its chart."""

    @property
    def tolerations(self) -> tuple[Toleration, ...]:
        """The list of its pod template."""
        return (*(self.declared or self.when_empty), *self.appended)

    def scheduled_as(self, other: "Workload") -> bool:
        """If not, its pods restart when it becomes the other."""
        return (self.tolerations, self.selector) == (other.tolerations, other.selector)

    def matches(self, match: Match) -> bool:
        return self.ref.matches(match, self.release)


@dataclass(frozen=True, slots=True)
class RuntimeClass:
    """A Kubernetes RuntimeClass: the selector, tolerations and overhead that it adds to a pod."""

    name: str
    selector: Term = ()
    tolerations: tuple[Toleration, ...] = ()
    overhead: ResourceList | None = None
    kind: Literal["RuntimeClass"] = "RuntimeClass"


@dataclass(frozen=True, slots=True, order=True)
class LoadBalancer:
    """A Service of that type. Each node that runs one of its pods takes traffic from outside."""

    namespace: str
    name: str
    selector: LabelSet

    def selects(self, workload: Workload) -> bool:
        """An object that names no namespace may be applied to any."""
        namespaces = {self.namespace, workload.ref.namespace} - {""}
        return len(namespaces) < 2 and set(self.selector) <= set(workload.labels)

    def __str__(self) -> str:
        return str(Ref("LoadBalancer Service", self.namespace, self.name))
