"""A helmfile's environment: the state values that its templates see, and where each is written."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final

from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, Place
from gitops.model.slots import Cause, ReadOnly
from gitops.sources import sops
from gitops.sources.context import SourceContext
from gitops.sources.helm.values import merged
from gitops.sources.helmfile.templates.documents import (
    PRINTED_BY_TEMPLATE,
    as_helmfile_reads,
    printed_document,
)
from gitops.sources.helmfile.templates.engine import TemplateScope
from gitops.sources.helmfile.templates.unknowns import UNGUESSED, WAY_OUT, is_unknown
from gitops.sources.locations import Location
from gitops.sources.provenance.placeholders import over_strings
from gitops.sources.provenance.resources import Origin, Resource
from gitops.yamledit.documents import Document, Unwritten

ListItem = tuple[Resource, KeyPath]
"""An item of a list, and the part of a helmfile that holds it."""
Values = tuple[Resource, ...]
"""Mappings, of which the last wins."""

DEFAULT: Final = "default"
_IN_CONFIG = ReadOnly(
    Cause.ASSIGNED, "The list is a state value in poolsync.yaml. Set it where helmfile gets it."
)
_TYPED = re.compile(r"true|false|0|[1-9]\d*")
_DECLARED = re.compile(r"(?m)^environments:.*\n((?:(?:[ #{].*)?\r?\n?)*)")


def declared(text: str) -> list[str]:
    """The environments that a file spells out, even if it is a template."""
    blocks = "\n".join(_DECLARED.findall(text))
    keys = re.findall(r"""(?m)^( +)["']?([\w.-]+)["']?:""", blocks)
    return [*dict.fromkeys(name for indent, name in keys if indent == keys[0][0])]


@dataclass(frozen=True)
class Environment:
    """The chosen environment, as far as a helmfile has been read."""

    context: SourceContext
    name: str
    kube_context: str = ""
    defaults: Values = ()
    values: Values = ()
    overrides: Values = ()
    """Those of the config, which win as `--state-values-set` does."""
    lacks_secrets: bool = False
    siblings: frozenset[str] = frozenset()
    """The names of the other environments."""

    @classmethod
    def of_cluster(cls, context: SourceContext) -> "Environment":
        config = context.config
        written = Origin(Unwritten(config.place or Place("")), read_only=_IN_CONFIG)
        overrides = tuple(Resource(_typed(one), (written,)) for one in config.helmfile_values)
        return cls(context, config.helmfile_environment or DEFAULT, overrides=overrides)

    @property
    def is_one_of_several(self) -> bool:
        """A helmfile may declare only the one that is asked for, as `{{ .Environment.Name }}`."""
        return bool(self.siblings) or self.name != DEFAULT

    @cached_property
    def state_values(self) -> dict[str, Any]:
        return _stacked((*self.defaults, *self.values, *self.overrides))

    def origin(self, path: KeyPath) -> Origin:
        """Where a list among the state values is written."""
        layers = (*self.defaults, *self.values, *self.overrides)
        return next(one for one in reversed(layers) if one.get(*path) is not None).setter(*path)

    def scope(self, folder: Location, **more: Any) -> TemplateScope:
        own = {"Name": self.name, "KubeContext": self.kube_context}
        overrides = () if "Release" in more else self.overrides
        own_values = {"Values": _stacked((*self.values, *overrides))}
        data = {"Environment": own | own_values | {"Defaults": _stacked(self.defaults)}}
        data |= {"Values": self.state_values, "StateValues": self.state_values}
        return TemplateScope(
            self.context, folder, {"Namespace": "", **data, **more}, self.lacks_secrets
        )

    def loaded(self, entries: Sequence[ListItem], folder: Location, *, optional: bool) -> Values:
        """Each of these files and mappings. A template among them sees none of the others."""
        layers = []
        for part, at in entries:
            if isinstance(part.get(*at), dict):
                layers.append(Resource(part.mapping(*at), tuple(part.origins_at(*at))))
                continue
            with part.blaming(*at):
                layers += map(self._file, _files(folder, part.text(*at), optional=optional))
        return tuple(layers)

    def with_secrets(self, entries: Sequence[ListItem], folder: Location) -> "Environment":
        """Each value is unknown. A file that git lacks may hold any key that is asked for."""
        found = [list(_files(folder, part.text(*at), optional=True)) for part, at in entries]
        secrets = (self._file(file) for files in found for file in files)
        values = (*self.values, *(one.with_body(_hidden(one.body)) for one in secrets))
        return replace(self, values=values, lacks_secrets=self.lacks_secrets or not all(found))

    def printed(self, file: Location, keys: KeyPath | None, **more: Any) -> Document:
        """What a template of values prints."""
        text, start = file.read().decode("utf-8-sig", "replace"), Place(str(file), 1)
        outcomes = self.scope(file.parent, **more).outcomes([(text, start)])
        return printed_document(text, start, [one for (one,) in outcomes], keys)

    def _file(self, file: Location) -> Resource:
        read_only = file.read_only
        if file.path.endswith(".gotmpl"):
            document = self.printed(file, ("values",))
            value, read_only = document.value, PRINTED_BY_TEMPLATE
        else:
            document, value = as_helmfile_reads(file.read(), str(file), ("values",))[0]
        if not isinstance(value, dict | None):
            raise InputError("values must be a mapping of keys to values.", document.place())
        if sops.is_encrypted(document):
            read_only = sops.READ_ONLY
        return Resource(value or {}, (Origin(document, read_only=read_only),))


def _files(folder: Location, glob: str, *, optional: bool) -> Iterator[Location]:
    if not glob:
        raise InputError("this item is empty. Name a file of state values, or remove it.")
    if is_unknown(glob):
        raise InputError(f"the name of this file of state values is not in git. {WAY_OUT}")
    if "::" in glob or "://" in glob or glob.endswith(".hcl"):
        raise InputError("poolsync reads state values from local YAML only. Commit them as that.")
    try:
        yield from (replace(folder, path=path) for path in folder.find(glob, ("",)))
    except InputError as error:
        if error.place or not optional:
            raise


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    """The config keeps each scalar as text. `--state-values-set` knows numbers and booleans."""
    typed: dict[str, Any] = over_strings(
        values, lambda text: json.loads(text) if _TYPED.fullmatch(text) else text
    )
    return typed


def _stacked(layers: Values) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for layer in layers:
        values = merged(values, layer.body)
    return values


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(child) for key, child in value.items() if key != "sops"}
    if isinstance(value, list):
        return [*map(_hidden, value)]
    return UNGUESSED if str(value).startswith("ENC[") else value
