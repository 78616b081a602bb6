"""Looks things up in the built-in data, and in what a config puts before it."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any

import yaml

from gitops.catalog.entries import Accelerator, Extension, Operator, Providers
from gitops.model.taints import Taint
from gitops.model.workloads import Role, Traits

_TAG_OR_DIGEST = re.compile(r"(:[^/@]*)?(@.*)?$")
_FIELDS = ("hardware", "logging", "monitoring", "network", "runtimes", "storage")
"""The files of operators, each for one field of work."""


@dataclass(frozen=True, eq=False)
class Catalog:
    """What poolsync knows about accelerators, agents, operators and cloud providers."""

    entries: Extension
    providers: Providers

    def extended(self, extension: Extension | None) -> "Catalog":
        if extension is None:
            return self
        merged = {name: (*first, *getattr(self.entries, name)) for name, first in extension}
        return Catalog(self.entries.model_copy(update=merged), self.providers)

    @cached_property
    def digest(self) -> str:
        entries = self.entries.model_dump_json(warnings=False, exclude_defaults=True)
        return hashlib.sha256(entries.encode()).hexdigest()

    @cached_property
    def accelerators(self) -> dict[str, Accelerator]:
        return {entry.vendor: entry for entry in reversed(self.entries.accelerators)}

    @cached_property
    def resource_vendors(self) -> dict[str, str]:
        return {glob: a.vendor for a in self.accelerators.values() for glob in a.resources}

    @cached_property
    def operator_kinds(self) -> frozenset[str]:
        return frozenset(operator.kind for operator in self.entries.operators)

    def operator(self, api_version: str, kind: str, name: str) -> Operator | None:
        if kind not in self.operator_kinds:
            return None
        group = api_version.rpartition("/")[0]
        alike = (o for o in self.entries.operators if (o.group, o.kind) == (group, kind))
        return next((operator for operator in alike if fnmatchcase(name, operator.name)), None)

    def traits(self, role: Role, name: str, images: Iterable[str]) -> Traits:
        pulled = repositories(images)

        def fits(names: tuple[str, ...], images: tuple[str, ...]) -> bool:
            return matches(name, names) or any(matches(one, images) for one in pulled)

        entries = self.entries.workloads if fits(*self._all_globs) else ()
        known = (one for one in entries if one.role is role and fits(one.names, one.images))
        return next((one.traits for one in known), Traits())

    @cached_property
    def _all_globs(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """For names and for images. Most workloads fit none, and this tells so in one pass."""
        entries = self.entries.workloads
        return sum((one.names for one in entries), ()), sum((one.images for one in entries), ())

    def marks_architecture(self, taint: Taint) -> bool:
        return (
            matches(taint.key, self.providers.architecture_keys)
            or taint.value.lower() in self.providers.architecture_values
        )


def repositories(images: Iterable[str]) -> list[str]:
    """As the catalogue's globs expect them: after a slash, and without tag or digest."""
    return [f"/{_TAG_OR_DIGEST.sub('', image, count=1)}" for image in images]


def matches(text: str, globs: Iterable[str]) -> bool:
    return _matches(text, tuple(globs))


@lru_cache(maxsize=4096)
def _matches(text: str, globs: tuple[str, ...]) -> bool:
    """The pools of a fleet have the same labels, and its charts the same names of files."""
    return any(part in text and fnmatchcase(text, glob) for part, glob in _by_part(globs))


@lru_cache(maxsize=512)
def _by_part(globs: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each after its longest plain part. Compiling them all would take longer than most runs."""
    return [(max(re.split(r"\[.*\]|[*?]", glob, flags=re.S), key=len), glob) for glob in globs]


def data_file(name: str) -> Any:
    text = files("gitops.catalog").joinpath("data", f"{name}.yaml").read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def built_in() -> Catalog:
    entries = data_file("accelerators") | data_file("workloads")
    entries["operators"] = [o for field in _FIELDS for o in data_file(f"operators/{field}")]
    return Catalog(
        Extension.model_validate(entries), Providers.model_validate(data_file("providers"))
    )
