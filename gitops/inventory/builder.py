"""A pool while it is read from another tool's format, and the spellings that those share."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Final

from gitops.catalog.catalog import built_in
from gitops.inventory.field import PLACEHOLDER, Field
from gitops.inventory.provider_defaults import is_temporary
from gitops.model.errors import InputError, Place
from gitops.model.findings import Code, Finding, Severity
from gitops.model.pools import Gpu, Pool
from gitops.model.selectors import ARCH_LABEL, OS_LABEL, Label
from gitops.model.taints import Taint
from gitops.model.unknown import Unknown
from gitops.model.wording import listed

_FLAG: Final = re.compile(r"--(register-with-taints|node-labels)(?:=| +)\\?[\"']?([^\s\"'\\]*)")
_BOTTLEROCKET: Final = re.compile(
    r"\[settings\.kubernetes\.node-(taints|labels)\](.*?)(?=^\s*\[[a-z]|\Z)", re.M | re.S
)
_SHARES_GPUS: Final = re.compile(r"device-(sharing|partitioning)-strategy\W+(time-slicing|mps|mig)")
_TOML_PAIR: Final = re.compile(r"^\s*[\"']?([^\s\"'=#]+)[\"']?\s*=\s*(\[[^]]*\]|.*)", re.M)
_TEMPLATE_TAG: Final = re.compile(
    r"k8s\.io([/_])cluster-autoscaler\1node-template\1(label|taint)\1(.+)"
)
_CAPACITIES: Final = {"ondemand": "on-demand", "regular": "on-demand", "capacityblock": "reserved"}


class PoolBuilder:
    """A pool that is being read, with all that is wrong or unknown about it so far."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.errors: list[InputError] = []
        self.doubts: list[tuple[Unknown, Place]] = []
        """Why its taints are not all known. A `Pool` that lists them settles these."""
        self.warnings: list[Finding] = []
        self.maker: str | None = None
        """What tells it from a pool of the same name that the same files make elsewhere."""
        self.unless: Callable[[Pool], bool] | None = None
        """If it only stands in for another pool: what that one is known by."""

    @classmethod
    def named(
        cls, name: Field, fallback: str, format: str, provider: str | None = None
    ) -> "PoolBuilder":
        """A name keeps its placeholders, unless they are all that there is to it."""
        written = name.written
        chosen = written if re.search(r"\w", PLACEHOLDER.sub("", written)) else fallback
        # A Pool must be able to take the same name, and a rule to list it.
        chosen = re.sub(r"[\s,]+", "_", chosen)
        pool = Pool(
            name=chosen,
            generated_name=chosen != name.text,
            format=format,
            provider=provider,
            place=name.place,
        )
        return cls(pool)

    @property
    def taints_unknown(self) -> bool:
        return bool(self.doubts or self.errors)

    def set(self, **facts: Any) -> None:
        self.pool = replace(self.pool, **facts)

    def on(self, *platforms: str) -> None:
        self.set(platforms=(*(self.pool.platforms or ()), *platforms))

    def doubt(self, why: str | Unknown, place: Place) -> None:
        self.doubts.append((Unknown(why) if isinstance(why, str) else why, place))

    def drift(self, message: str, taints: tuple[Taint, ...], place: Place) -> None:
        """Warns of it. The finding gets the pool's name once that is final."""
        finding = Finding(Code.POOL_DRIFT, Severity.WARNING, message, taints=taints, place=place)
        self.warnings.append(finding)

    def label(self, key: str, label: str | Label | None) -> None:
        if not isinstance(label, str):
            fixed = {other: value for other, value in self.pool.labels.items() if other != key}
            self.set(labels=fixed, open_labels=((key, label), *self.pool.open_labels))
            return
        self.set(labels={**self.pool.labels, key: label})
        if key in (OS_LABEL, ARCH_LABEL):
            self.set(**{key.rpartition("/")[2]: label})

    def labels(self, field: Field) -> None:
        for key, value in field.items():
            self.label(key, Label() if value.unknown else value.written)
        if field.further_keys:
            self.set(labels_unknown=True)

    def taints(self, field: Field, *, startup: bool = False) -> None:
        """A list of `key=value:Effect` or of the API's entries, or a mapping by key or by name."""
        if unknown := field.further_keys:
            self.doubt(unknown, field.place)
        elif not isinstance(field.value, dict) or "effect" in map(str.lower, field.value):
            for entry in field.entries():
                self.taint(entry, startup=startup)
        else:
            for key, entry in field.items():
                for one in entry.entries() or [entry]:
                    self.taint(_keyed(key, one), startup=startup)

    def taint(self, entry: Field, *, startup: bool = False) -> None:
        try:
            found = _taint(entry)
        except InputError as error:
            self.errors.append(InputError(f"pool {self.pool.name}: {error.message}", entry.place))
            return
        if isinstance(found, Unknown):
            self.doubt(found, entry.place)
        elif startup:
            self.set(startup_taints=tuple(dict.fromkeys([*self.pool.startup_taints, found])))
        else:
            self.set(taints=tuple(dict.fromkeys([*self.pool.taints, found])))

    def kubelet_flag(self, name: str, value: Field) -> None:
        parts = [part for part in value.written.split(",") if part]
        if name == "register-with-taints":
            self.taints(value if value.unknown else value.holding(parts))
        elif name == "node-labels":
            self.labels(value.holding(dict(part.partition("=")[::2] for part in parts)))
        elif name == "cloud-provider" and value.word == "external":
            self.on("external-cloud-provider")

    def user_data(self, field: Field) -> None:
        """Reads the kubelet's flags and Bottlerocket's settings out of a start-up script."""
        for entry in (field, *field.descendants()):
            if isinstance(entry.value, str | Unknown):
                script = re.sub(r"(?m)^\s*#.*", "", _decoded(entry.written))
                for name, value in _FLAG.findall(script):
                    self.kubelet_flag(name, entry.holding(value))
                for name, table in _BOTTLEROCKET.findall(script):
                    self._bottlerocket(name, entry.holding(table))
                if _SHARES_GPUS.search(script):
                    self.set(gpu_shared=True)
                if "registerWithTaints" in script:
                    self.doubt("its user data sets registerWithTaints", entry.place)

    def _bottlerocket(self, name: str, table: Field) -> None:
        pairs = {
            k: re.findall(r"[\"']([^\"']*)[\"']", v) for k, v in _TOML_PAIR.findall(table.value)
        }
        if name == "taints":
            self.taints(table if table.unknown else table.holding(pairs))
        else:
            self.labels(table.holding({key: "".join(values) for key, values in pairs.items()}))

    def machines(self, types: Iterable[Field], default: str | None = None) -> None:
        """Without a default, a pool that names no type may have any."""
        names = [entry.text for field in types for entry in field.entries()] or [default]
        if all(names):
            self.set(instance_types=tuple(dict.fromkeys(names)))
        else:
            self.set(gpu_unknown=True)

    def accelerators(self, field: Field) -> None:
        """Google's list of GPUs that are attached to a machine."""
        for entry in field.entries():
            count = (entry["count"] | entry["acceleratorCount"]).count
            model = (entry["type"] | entry["acceleratorType"]).text
            if count or (model and count is None):
                self.set(gpu=Gpu("nvidia", model, count))
            elif count is None:
                self.set(gpu_unknown=True)

    def capacity(self, field: Field, default: str | None = "on-demand") -> None:
        word = re.sub("[-_]", "", field.word)
        if not field.unknown:
            self.set(capacity=_CAPACITIES.get(word, word) or default)

    def bid(self, price: Field) -> None:
        """Azure writes -1 for no limit."""
        if price.number and price.number > 0:
            self.set(max_price=price.number)

    def size(self, least: Field, most: Field, fixed: Field | None = None) -> None:
        if fixed is not None and not least and not most:
            least = most = fixed
        self.set(min_size=least.count, max_size=most.count)

    def autoscaler_tags(self, tags: Field, *, propagated: bool = False) -> None:
        """Call it last: it compares the taints that the tags promise with those read so far.

        `propagated` says that the tool adds a tag for each taint.
        """
        told: dict[str, dict[str, Field]] = {"label": {}, "taint": {}}
        for tag, value in tags.items():
            if found := _TEMPLATE_TAG.fullmatch(tag):
                key = found[3].replace("~2", "\0").replace(found[1], "/").replace("\0", "_")
                told[found[2]][key] = value
        if tags.further_keys:
            self.set(template_labels=("*",))
        elif propagated:
            self.set(template_labels=tuple(told["label"]))
        else:
            self.node_template(told["label"], [_keyed(*t) for t in told["taint"].items()], "tags")

    def node_template(self, labels: dict[str, Field], promised: list[Field], where: str) -> None:
        """The autoscaler plans a pool that has no node from what it is told, not from the pool."""
        self.set(template_labels=tuple(labels))
        # Labels alone make it start a node for a pod that the node's taints then keep off.
        written = promised or ([] if self.pool.min_size else [*labels.values()])
        if not written or self.taints_unknown or any(entry.unknown for entry in promised):
            return
        told: set[Taint] = set()
        problems = []
        for entry in promised:
            try:
                told.add(Taint.parse(entry.written))
            except InputError:
                problems.append(f"have {entry.written}, which is no taint")
        real = {*self.pool.taints, *self.pool.startup_taints}
        lasting = {taint for taint in self.pool.hard_taints if not is_temporary(taint, built_in())}
        lacking, extra = sorted(lasting - told), sorted(told - real)
        problems += [f"lack {listed(lacking)}"] if lacking else []
        problems += [f"have {listed(extra)}, which its nodes lack"] if extra else []
        if problems:
            message = (
                f"The autoscaler {where} of pool {self.pool.name} {', and '.join(problems)}. "
                "Scaling up from zero goes by them, so make them agree with its taints."
            )
            self.drift(message, (*lacking, *extra), written[0].place)


Builders = Iterator[PoolBuilder]
"""The pools that a reader yields."""


def _keyed(key: str, entry: Field) -> Field:
    """An entry of a mapping. In `key: value:Effect` the key counts; elsewhere it is a name."""
    if isinstance(entry.value, dict) or entry.unknown:
        return entry
    bare_effect = re.fullmatch(r"(?i)(prefer)?_?no_?(schedule|execute)", entry.written)
    return entry.holding(f"{key}={':' if bare_effect else ''}{entry.written}")


def _taint(entry: Field) -> Taint | Unknown:
    if not isinstance(entry.value, dict):
        return entry.unknown or Taint.parse(entry.written)
    parts = entry["key"], entry["value"], entry["effect"]
    if unknown := next((part.unknown for part in parts if part.unknown), None):
        return unknown
    key, value, effect = (part.written for part in parts)
    if not key or not effect:
        raise InputError(f"a taint has no {'effect' if key else 'key'}. Add it.")
    return Taint.checked(key, value, effect)


def _decoded(script: str) -> str:
    try:
        return base64.b64decode(script, validate=True).decode()
    except ValueError:
        return script
