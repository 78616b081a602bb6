"""The `Pool` file format."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from gitops.catalog.fields import AnyCase, AsText, FileFormat, Key, Many, Value, Word
from gitops.model.errors import InputError, suggest
from gitops.model.resources import MILLI, quantity
from gitops.model.taints import EFFECTS, Taint, as_text, read_effect

ApiVersion = Literal["poolsync.dev/v1"]
Price = Annotated[Decimal, Field(ge=0, lt=10**9, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0)]


def _effect(text: Any) -> Any:
    try:
        return read_effect(text) if isinstance(text, str) else text
    except InputError as error:
        raise ValueError(error.message) from None


class TaintFields(FileFormat):
    """A taint, written as a mapping."""

    key: Key
    value: Value = ""
    effect: Annotated[str, BeforeValidator(_effect), Field(json_schema_extra={"enum": [*EFFECTS]})]


def _taint(typed: Any) -> Taint:
    if isinstance(typed, dict) and len(typed) == 1:
        ((pair, effect),) = typed.items()
        # With a space after its colon, kubectl's spelling is a mapping to YAML.
        if pair not in TaintFields.model_fields and isinstance(effect, str):
            typed = f"{pair}:{effect}"
    if not isinstance(typed, str):
        fields = TaintFields.model_validate(typed)
        return Taint(fields.key, fields.value, fields.effect)
    try:
        return Taint.parse(typed)
    except InputError as error:
        raise ValueError(error.message) from None


def _spelled(*spellings: tuple[str, ...]) -> BeforeValidator:
    """Takes any word of a group, in any case, for the first of the group."""
    meanings = {word: group[0] for group in spellings for word in group}

    def meaning(text: Any) -> Any:
        if not isinstance(text, str) or text.strip().lower() in meanings:
            return meanings[text.strip().lower()] if isinstance(text, str) else text
        raise ValueError(f'"{text}" is not valid. {suggest(text, [g[0] for g in spellings])}')

    return BeforeValidator(meaning)


TypedTaint = Annotated[Taint, PlainValidator(_taint, json_schema_input_type=str | TaintFields)]
Capacity = Annotated[
    Literal["on-demand", "spot"],
    _spelled(("on-demand", "ondemand", "on_demand", "on demand"), ("spot",)),
]
Arch = Annotated[
    Literal["amd64", "arm64", "arm", "ppc64le", "s390x", "riscv64"],
    _spelled(
        ("amd64", "x86_64", "x86-64"),
        ("arm64", "aarch64"),
        *((arch,) for arch in ("arm", "ppc64le", "s390x", "riscv64")),
    ),
]


class GpuFields(FileFormat):
    """The accelerators of each node."""

    vendor: AnyCase[Word] = Field(description="nvidia, amd, aws, google, habana or intel.")
    model: AsText | None = None
    count: Annotated[int, Field(ge=1)] | None = Field(None, description="Per node.")
    opens: Many[Key] = Field((), description="Further taint keys that a GPU request opens.")


class SizeFields(FileFormat):
    """The fewest and the most nodes that the pool can have."""

    min: Count | None = None
    max: Count | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min} is more than max {self.max}. Swap them.")
        return self


class CostFields(FileFormat):
    """The price of a node."""

    hourly: Price = Field(description="The price of one node.")
    currency: Annotated[str, Field(pattern=r"^[A-Za-z]{3}$")] = "USD"


def _quantity(name: str, scale: int, least: int, example: str) -> PlainValidator:
    """`least` catches a unit that was left out, or `m` typed for `M`."""

    def read(typed: Any) -> int:
        amount = None if isinstance(typed, dict | list) else quantity(as_text(typed), scale)
        if amount is None or amount < least:
            raise ValueError(f'allocatable {name} "{typed}" is not valid. Write it like {example}.')
        return amount

    return PlainValidator(read, json_schema_input_type=str | float)


class AllocatableFields(FileFormat):
    """The CPU and memory that one node has for pods, as in its status.allocatable."""

    cpu: Annotated[int, _quantity("cpu", MILLI, 1, "4 or 3860m")]
    memory: Annotated[int, _quantity("memory", 1, 2**20, "14Gi")]


class PoolSpec(FileFormat):
    """The pool's nodes: their hardware, labels, taints, number and price."""

    provider: AnyCase[Literal["eks", "gke", "aks"]] | None = Field(
        None, description="Adds that cloud's own taints and labels."
    )
    instance_type: Value | None = None
    capacity: Capacity | None = None
    os: AnyCase[Literal["linux", "windows"]] | None = Field(None, description="Default: linux.")
    arch: Arch | None = Field(None, description="Unknown if left out.")
    labels: dict[Key, Value] = {}
    taints: Many[TypedTaint] = Field((), description="key=value:Effect, or a mapping of those.")
    startup_taints: Many[TypedTaint] = Field((), description="Removed once a node is ready.")
    gpu: GpuFields | None = None
    size: SizeFields = SizeFields()
    cost: CostFields | None = None
    allocatable: AllocatableFields | None = None
    dedicated: bool | None = Field(
        None, description="Default: it has an accelerator, or costs at least dedicatedFrom."
    )


class PoolMetadata(FileFormat):
    """The pool's name and annotations."""

    name: Annotated[AsText, Field(pattern=r"^[^\s,\x00-\x1f\x7f]+$", max_length=253)]
    annotations: dict[str, AsText] = Field({}, description="Yours: poolsync does not read them.")


class PoolFile(FileFormat):
    """A node pool, in poolsync's own format."""

    api_version: ApiVersion = "poolsync.dev/v1"
    kind: Literal["Pool"] = "Pool"
    metadata: PoolMetadata
    spec: PoolSpec = PoolSpec.model_validate({})
