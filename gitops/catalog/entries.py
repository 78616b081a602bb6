"""The kinds of entry in the catalogue. The built-in data and `poolsync.yaml` share them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from gitops.catalog.fields import AnyCase, AsText, FileFormat, Key, Many, Word
from gitops.model.edits import INSIDE, KeyPath
from gitops.model.rules import Scope
from gitops.model.slots import Encoding
from gitops.model.taints import Toleration
from gitops.model.workloads import Role, Traits


def _steps(path: Any) -> Any:
    return path.split(".") if isinstance(path, str) else path


FieldPath = Annotated[
    tuple[Word, ...],
    Field(min_length=1),
    BeforeValidator(_steps),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]
"""`spec.tolerations`, or a list of keys in which `|` goes on inside a string of YAML."""


def key_path(path: tuple[str, ...]) -> KeyPath:
    return tuple(INSIDE if step == "|" else step for step in path)


class Accelerator(FileFormat):
    """A vendor of accelerators, which a pool's `gpu` can name."""

    vendor: AnyCase[Word]
    resources: Many[Word] = Field(
        min_length=1, description="Its extended resources, as globs. The first is its usual taint."
    )


class RunTimeLabel(FileFormat):
    """Node labels that no pool file holds, because something sets them on a running node."""

    keys: Many[Word] = Field(description="Globs.")
    vendor: AnyCase[Word] | None = Field(None, description="Only pools of this vendor get them.")
    value: AsText | None = Field(None, description="Without it, the value is not known.")
    always: bool | None = Field(
        None, description="Whether every node has them. The default is yes if there is a value."
    )
    labeller: Word | None = Field(None, description="The `labeller` that must run there first.")


class TraitFields(FileFormat):
    """The keys that say what a workload does, for known workloads and operators' lists alike."""

    run_on: AnyCase[Scope] | None = Field(None, description="Its default, where no rule matches.")
    vendor: AnyCase[Word] | None = Field(None, description="The accelerator that it serves.")
    clears: Many[Key] = Field((), description="Keys of the startup taints that it removes.")
    labeller: Word | None = Field(None, description="The family of labels that it sets.")
    disruptive: bool = Field(False, description="Whether its restart disturbs a node.")

    @property
    def traits(self) -> Traits:
        return Traits(self.run_on, self.vendor, self.clears, self.labeller, self.disruptive)


class KnownWorkload(TraitFields):
    """A workload that is recognised by its name or by one of its images."""

    role: AnyCase[Role] = Role.AGENT
    names: Many[Word] = Field((), description="Globs.")
    images: Many[Word] = Field((), description="Globs, matched without tag or digest.")


class Entry(FileFormat):
    """A toleration that an operator puts on its pods."""

    key: str = ""
    operator: str = "Equal"
    value: AsText = ""
    effect: str = ""

    @property
    def toleration(self) -> Toleration:
        return Toleration(self.key, self.operator, self.value, self.effect)


class Condition(FileFormat):
    """A test of one field of an operator's resource."""

    path: FieldPath
    one_of: Many[AsText] | None = Field(None, description="Without it, the field must be set.")
    default: AsText = Field("", description="What a missing field means.")


class OperatorList(TraitFields):
    """A toleration list in a resource, and the pods that the operator makes with it."""

    path: FieldPath
    role: AnyCase[Role] = Role.AGENT
    component: str = Field("", description="Names the list, where the resource holds several.")
    encoding: AnyCase[Encoding] = Encoding.LIST
    when: tuple[Condition, ...] = Field((), description="The pods exist only if all of these hold.")
    when_empty: tuple[Entry, ...] = Field((), description="Used in place of an empty list.")
    appended: tuple[Entry, ...] = Field((), description="Always added by the operator.")
    appended_from: FieldPath | None = Field(None, description="The same, from another field.")
    node_selector: Many[FieldPath] = Field((), description="The first of these that is set counts.")
    node_affinity: Many[FieldPath] = Field((), description="The first of these that is set counts.")
    selects: dict[str, AsText] = Field({}, description="Labels that the operator always selects.")
    makes: Many[Word] | None = Field(
        None, description="Globs for the names of the workloads that get it. The default is all."
    )


class Operator(FileFormat):
    """A kind of resource from which an operator makes pods, and its toleration lists."""

    group: str = Field("", description="The API group. Empty for a ConfigMap.")
    kind: Word
    name: Word = Field("*", description="A glob.")
    lists: tuple[OperatorList, ...]
    owns: bool = Field(True, description="Whether its workloads name it in an ownerReference.")
    namespaces: Many[Word] = Field(
        (), description="For a cluster-scoped resource: where its workloads usually run."
    )


class Extension(FileFormat):
    """A set of catalogue entries. Those in `poolsync.yaml` go before the built-in ones."""

    accelerators: tuple[Accelerator, ...] = ()
    labels: tuple[RunTimeLabel, ...] = ()
    workloads: tuple[KnownWorkload, ...] = ()
    operators: tuple[Operator, ...] = ()
    delimited_values: Many[Word] = Field(
        (), description="Names of chart values that hold `key=value:Effect;key:Effect`."
    )


class ProviderDefault(FileFormat):
    """The labels and taints that a provider adds to the pools that meet `when`.

    `{name}` stands for that fact of the pool, and `{value}` for the label of `when_labelled`.
    """

    when: dict[str, str] = {}
    when_labelled: dict[str, str] = {}
    labels: dict[str, str] = {}
    open_labels: tuple[str, ...] = ()
    taints: tuple[str, ...] = ()
    conditional_taints: tuple[str, ...] = ()


class PoolNameLabel(FileFormat):
    """A node label whose value is the name of the node's pool, and the platform that sets it."""

    key: str
    platform: str


class Providers(FileFormat):
    """The table of what the taints and labels of clouds and autoscalers mean."""

    additions: dict[str, tuple[ProviderDefault, ...]]
    startup_taints: tuple[str, ...]
    self_clearing_taints: tuple[str, ...]
    condition_taints: tuple[str, ...]
    pool_name_labels: tuple[PoolNameLabel, ...]
    provider_labels: dict[str, tuple[str, ...]]
    capacity_labels: dict[str, str]
    architecture_keys: tuple[str, ...]
    architecture_values: tuple[str, ...]
    control_plane_keys: tuple[str, ...]
    virtual_node_marks: tuple[str, ...]
