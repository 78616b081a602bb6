"""The inputs of a ResourceSet: its own, those of providers in git, and those of the config."""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Final

from gitops.config.settings import ClusterConfig, supplied
from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, Place, suggest
from gitops.model.findings import Finding, unjudged
from gitops.model.slots import Cause, ReadOnly
from gitops.model.taints import as_text
from gitops.model.workloads import Ref
from gitops.sources.provenance.builds import ResourceRef
from gitops.sources.provenance.resources import Origin, Resource
from gitops.sources.provenance.rules import selects
from gitops.yamledit.documents import Unwritten

PROVIDER: Final = "ResourceSetInputProvider"
_STRATEGIES = ("Flatten", "Permute")
_MOST_PERMUTATIONS = 10_000
_SUPPLIED = ReadOnly(Cause.FOREIGN, "The list is an input that a live provider gives.")


@dataclass(frozen=True, slots=True)
class Provider:
    """An object that gives inputs. Each is a `Resource`, so that its values keep their origins."""

    name: str
    inputs: Sequence[Resource] = ()
    unknown: Finding | None = None
    """Set if neither git nor the config tells its inputs."""


def providers_of(
    obj: Resource, known: Sequence[ResourceRef], config: ClusterConfig, tree: Tree
) -> list[Provider]:
    """The ResourceSet itself, and then those that it names or selects, by name."""
    near = {
        ref.original.name: ref
        for ref in known
        if len({ref.original.namespace, obj.namespace} - {""}) < 2
    }
    named: dict[str, Place] = {}
    for at in obj.each("spec", "inputsFrom"):
        if obj.get(*at, "selector") is None:
            names = [obj.required(*at, "name")]
        else:
            names = [n for n, ref in near.items() if _is_selected(obj, at, ref.original)]
        # Providers that git lacks have no name, so the config answers under the ResourceSet's.
        named |= dict.fromkeys(names or [obj.name], obj.place(*at))
    own = [_input(obj, at, obj.mapping(*at), obj.name) for at in obj.each("spec", "inputs")]
    others = (
        _provider(name, near[name].resolve(tree) if name in near else None, obj, place, config)
        for name, place in sorted(named.items())
    )
    return [Provider(obj.name, own), *others]


def combined(obj: Resource, providers: Sequence[Provider]) -> list[Resource]:
    """The inputs with which the templates are filled in, by the ResourceSet's strategy."""
    at = ("spec", "inputStrategy")
    if (strategy := obj.text(*at, "name") or "Flatten") not in _STRATEGIES:
        message = f'strategy "{strategy}" is not valid. {suggest(strategy, _STRATEGIES)}'
        raise InputError(message, obj.place(*at, "name"))
    if strategy == "Flatten":
        return [one for provider in providers for one in provider.inputs]
    with_empty = obj.get(*at, "includeEmptyProviders") is True
    factors = [one for one in providers if one.inputs or one.unknown or with_empty]
    if math.prod(len(one.inputs) for one in factors) > _MOST_PERMUTATIONS:
        message = f"Flux Operator makes at most {_MOST_PERMUTATIONS:,} permutations. Split it."
        raise InputError(message, obj.place(*at))
    return [*_permutations(obj, factors)] if factors else []


def _permutations(obj: Resource, providers: Sequence[Provider]) -> Iterator[Resource]:
    keys = ["_".join(re.findall("[a-z0-9]+", one.name.lower())) for one in providers]
    for chosen in product(*(enumerate(one.inputs) for one in providers)):
        parts = [(key, *one) for key, one in zip(keys, chosen, strict=True)]
        body = {"id": _id("/".join(f"{key}={number}" for key, number, _ in parts))}
        origins = (replace(o, mount=(key, *o.mount)) for key, _, one in parts for o in one.origins)
        yield Resource(
            body | {key: one.body for key, _, one in parts},
            (Origin(Unwritten(obj.place()), read_only=_SUPPLIED), *origins),
            frozenset().union(*(one.files for *_, one in parts)),
            guesses=body | {key: one.marked.body for key, _, one in parts},
        )


def _is_selected(obj: Resource, at: KeyPath, provider: Resource) -> bool:
    labels = {key: as_text(v) for key, v in provider.mapping("metadata", "labels").items()}
    return selects(obj, (*at, "selector"), labels)


def _provider(
    name: str, found: Resource | None, user: Resource, place: Place, config: ClusterConfig
) -> Provider:
    at = ("spec", "defaultValues")
    # The real id is made from a UID, which only the cluster knows.
    defaults = (found.mapping(*at) if found else {}) | {"id": _id(name)}
    if found and found.text("spec", "type") == "Static":
        return Provider(name, [_input(found, at, defaults, name)])
    place = found.place() if found else place
    if (given := next(supplied(config.input_providers, name), None)) is None:
        cause = (
            f"{found} asks a live system for its inputs"
            if found
            else f"The provider that {user} asks for its inputs is in none of the manifests"
        )
        message = f"{cause}, so what is made from them was not judged. Say what it yields in "
        snippet = f"inputProviders:\n  {name}: [{{NAME: VALUE}}]  # or [] for nothing\n"
        about = Ref(PROVIDER, user.namespace, name)
        return Provider(name, unknown=unjudged(f"{message}poolsync.yaml.", place, about, snippet))
    head = {**user.body, "kind": PROVIDER}
    holder = Resource(head, (Origin(Unwritten(place), read_only=_SUPPLIED),), user.files)
    holder = replace(holder, files=found.files) if found else holder
    return Provider(name, [_input(holder, at, defaults | one, name) for one in given])


def _input(holder: Resource, at: KeyPath, values: dict[str, Any], name: str) -> Resource:
    about = {"apiVersion": holder.text("apiVersion"), "kind": holder.kind}
    body = values | {"provider": about | {"name": name, "namespace": holder.namespace}}
    guesses = body | holder.marked.mapping(*at) if holder.guesses else None
    return Resource(body, tuple(holder.origins_at(*at)), holder.files, guesses=guesses)


def _id(text: str) -> str:
    return str(zlib.adler32(text.encode(errors="replace")))
