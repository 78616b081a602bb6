"""The `poolsync.yaml` file format."""

import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from gitops.catalog.entries import Extension
from gitops.catalog.fields import AnyCase, AsText, FileFormat, Key, Many, Word
from gitops.config.pool_format import ApiVersion, Price
from gitops.model.errors import suggest
from gitops.model.findings import Code
from gitops.model.rules import NamedPools, RunOn, Scope


class PoolChoice(FileFormat):
    """The pools that a rule's `runOn` picks, by name or by label."""

    pools: Many[AsText] = Field((), description="Names, as globs.")
    labels: dict[Key, AsText] = {}

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if not self.pools and not self.labels:
            raise ValueError("runOn names no pool. List some, or write runOn: ignore.")
        return self


def _run_on(typed: Any) -> RunOn:
    if isinstance(typed, dict):
        choice = PoolChoice.model_validate(typed)
        return NamedPools(choice.pools, tuple(sorted(choice.labels.items())))
    if not isinstance(typed, str):
        raise ValueError("runOn takes a word, or names pools as {pools: [...]}.")
    try:
        return Scope(typed.strip().lower())
    except ValueError:
        hint = f"{suggest(typed, Scope)} A pool is named as {{pools: [{typed}]}}."
        raise ValueError(f'runOn "{typed}" is not valid. {hint}') from None


def _kube_version(text: str) -> str:
    if not re.fullmatch(r"v?\d+\.\d+(\.\d+([-+][-+.\w]+)?)?", text):
        raise ValueError(f'kubeVersion "{text}" is not valid. Write it like "1.34".')
    return text


def _not_nested(typed: Any) -> Any:
    if isinstance(typed, dict | list):
        raise ValueError("set takes a path for each value. Write a.b: value, or a[0]: value.")
    return typed


class MatchFields(FileFormat):
    """The workloads that a rule is for, as globs, all of which must match."""

    kind: Word = "*"
    namespace: AsText = "*"
    name: AsText = "*"
    release: AsText | None = None
    component: AsText = "*"


class RuleFields(FileFormat):
    """A rule, which says where the workloads that it matches belong."""

    match: MatchFields
    run_on: (
        Annotated[RunOn, PlainValidator(_run_on, json_schema_input_type=Scope | PoolChoice)] | None
    ) = None
    clears: Many[Key] = Field((), description="Keys of the startup taints that it removes.")
    reason: str | None = Field(None, description="Shown by `poolsync explain`.")
    restart: bool = Field(
        False, description="Lets a live patch restart a network or GPU-driver agent."
    )


class SeverityChoice(StrEnum):
    """What `severity` may set a code to."""

    ERROR = "error"
    WARNING = "warning"
    OFF = "off"


ALWAYS_ERRORS = {
    Code.UNREADABLE: "Mend the input, or stop listing it.",
    Code.INVALID: "Mend the toleration, since the API server would refuse it.",
}
"""The codes that nobody can accept or lower, and the way out of each."""


def _code(typed: Any) -> Code:
    try:
        return Code(str(typed).strip().lower())
    except ValueError:
        raise ValueError(f'there is no finding "{typed}". {suggest(str(typed), Code)}') from None


_AnyCode = Annotated[Code, PlainValidator(_code, json_schema_input_type=Code)]


def _acceptable_code(typed: Any) -> Code:
    if (code := _code(typed)) in ALWAYS_ERRORS:
        raise ValueError(f"{code} cannot be accepted. {ALWAYS_ERRORS[code]}")
    return code


class FindingMatchFields(MatchFields):
    """The findings that are accepted, as globs, all of which must match."""

    file: Word | None = Field(None, description="The file that the finding names, or its folder.")


class AcceptFields(FileFormat):
    """Findings that their owner has seen. They fail nothing, and cause no edit."""

    code: Annotated[Code, PlainValidator(_acceptable_code, json_schema_input_type=Code)]
    match: FindingMatchFields | None = None
    pools: Annotated[Many[AsText], Field(min_length=1)] | None = Field(
        None, description="Globs. A finding on other pools too is reported for those."
    )
    reason: Annotated[AsText, Field(min_length=1)] = Field(description="Shown in every report.")

    @model_validator(mode="before")
    @classmethod
    def _no_blank_limit(cls, data: Any) -> Any:
        """Elsewhere an empty key is left out. Here that would accept more than was meant."""
        fields = data if isinstance(data, dict) else {}
        globs = match if isinstance(match := fields.get("match"), dict) else {}
        blank = [key for key in ("match", "pools") if fields.get(key, "") is None]
        if blank := blank + [f"match.{key}" for key, glob in globs.items() if glob is None]:
            raise ValueError(f"{blank[0]} is empty. Fill it in, or delete it to accept any.")
        return data


class ReleaseFields(FileFormat):
    """A Helm release: a chart, and the files of values that it is installed with."""

    name: Annotated[AsText, Field(min_length=1)]
    namespace: AsText = "default"
    chart: Word = Field(description="A folder, a .tgz, an oci:// reference, or a name in `repo`.")
    repo: Word | None = Field(None, description="The URL of a chart repository.")
    version: AsText | None = None
    values: Many[Word] = Field((), description="Files, in the order of `helm -f`.")
    set: dict[Word, Annotated[AsText | None, BeforeValidator(_not_nested)]] = Field(
        {}, description="Values by their path, as `helm --set` takes them. They win over `values`."
    )

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        if self.repo and not self.version:
            raise ValueError(f"release {self.name} has a repo and no version. Add the version.")
        return self


class RepositoryFields(FileFormat):
    """Pools in another git repository."""

    git: Word = Field(description="Its URL.")
    ref: Annotated[AsText, Field(min_length=1)] = Field(
        "HEAD", description="A branch, a tag or a commit. Default: its default branch."
    )
    path: Many[Word] = Field(
        (".",), description="Files, folders or globs, from its root. Default: all of it."
    )


def _pool_source(typed: Any) -> str | RepositoryFields:
    if isinstance(typed, dict):
        return RepositoryFields.model_validate(typed)
    if not isinstance(typed, str) or not typed.strip():
        raise ValueError("pools takes paths, or {git: URL, ref: BRANCH, path: FOLDER}.")
    if re.match(r"\w+://|git@", typed.strip()):
        raise ValueError("pools takes a repository as {git: URL, ref: BRANCH, path: FOLDER}.")
    return typed.strip()


_PoolSource = Annotated[
    str | RepositoryFields,
    PlainValidator(_pool_source, json_schema_input_type=Word | RepositoryFields),
]


class HelmfileFields(FileFormat):
    """What helmfile is told on its command line."""

    environment: AsText | None = Field(None, description="As `--environment`.")
    values: dict[str, Any] = Field({}, description="State values, which win over all others.")


class Settings(FileFormat):
    """The keys of `poolsync.yaml` that may stand at the top level and in a cluster."""

    kube_version: Annotated[AsText, AfterValidator(_kube_version)] | None = Field(
        None, description="Handed to Helm."
    )
    api_versions: Many[Word] = Field((), description="Handed to Helm.")
    pools: Annotated[
        tuple[_PoolSource, ...],
        BeforeValidator(lambda typed: [typed] if isinstance(typed, str | dict) else typed),
    ] = Field((), description="Files, folders, globs or other repositories.")
    pools_of: Many[AsText] | None = Field(
        None, description="Globs: the cloud's names for the cluster. Others' pools are left out."
    )
    manifests: Many[Word] = Field((), description="Files, folders or globs.")
    releases: tuple[ReleaseFields, ...] = ()
    prices: Many[Word] = Field(
        (), description="CSV files of instance type, capacity and hourly price. The last wins."
    )
    dedicated_from: Price | None = Field(
        None, description="The hourly price from which a pool is dedicated."
    )
    ignore_taints: Many[Key] = Field(
        (), description="Keys. A pool with such a taint asks for no new entry."
    )
    extended_resource_toleration: bool | None = Field(
        None, description="Default: yes where every pool is on eks, gke or aks."
    )
    comparison_tolerations: bool | None = Field(
        None, description="Whether the API server's feature gate for Gt and Lt is on. Default: no."
    )
    write_selectors: bool | None = Field(
        None, description="Whether sync may write node selectors and affinity. Default: no."
    )
    rules: tuple[RuleFields, ...] = Field((), description="The first match wins.")
    accept: tuple[AcceptFields, ...] = ()
    severity: dict[_AnyCode, AnyCase[SeverityChoice] | None] = Field(
        {}, description="By a finding's code. What is off is neither reported nor edited."
    )
    mirrors: dict[Word, Word] = Field(
        {}, description="Local folders or archives, by the chart or git URL that each stands for."
    )
    variables: dict[Word, AsText] = Field(
        {},
        description="Values for the `${placeholders}` that git lacks, and for helmfile's `env`.",
    )
    workspace: AsText | None = Field(None, description="The value of `terraform.workspace`.")
    helmfile: HelmfileFields = HelmfileFields(environment=None, values={})
    destinations: Many[Word] = Field(
        (),
        description="Globs: Argo CD's names or server URLs for the cluster, and the names of "
        "its kubeconfigs in Flux.",
    )
    application_sets: dict[Word, tuple[dict[str, Any], ...]] = Field(
        {}, description="By an ApplicationSet's name or a glob: what its live generators yield."
    )
    input_providers: dict[Word, tuple[dict[str, Any], ...]] = Field(
        {}, description="By a ResourceSetInputProvider's name or a glob: the inputs that it yields."
    )


class ClusterFields(Settings):
    """One cluster, with settings of its own.

    Its lists add to the top-level ones, its rules come first, and its scalars override.
    """

    name: Annotated[AsText, Field(min_length=1)]


class ConfigFile(Settings):
    """A `poolsync.yaml`: what poolsync reads, and where workloads belong."""

    api_version: ApiVersion = "poolsync.dev/v1"
    kind: Literal["Config"] = "Config"
    clusters: tuple[ClusterFields, ...] = ()
    catalog: Extension | None = None
