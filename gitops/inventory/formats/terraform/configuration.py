"""Reads the pools of Terraform folders, with the variable files that go with them."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Final

from gitops.inventory.builder import PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.formats.terraform.clusters import Clusters
from gitops.inventory.formats.terraform.published import known_module, read_call
from gitops.inventory.formats.terraform.resources import (
    LAUNCH_TYPES,
    MANIFEST_TYPES,
    READERS,
    TerraformResource,
    read_resource,
)
from gitops.inventory.recognition import format_of
from gitops.inventory.unsupported import POOL_TYPE, POOL_WORDS
from gitops.model.errors import InputError, Place
from gitops.model.findings import Finding, unjudged
from gitops.model.wording import listed
from gitops.terraform.files import ModuleFiles
from gitops.terraform.modules import Module
from gitops.terraform.roots import root_modules
from gitops.terraform.syntax import Block
from gitops.terraform.values import place_in, unset
from gitops.terraform.walk import EvaluatedInstance, blamed, resource_instances

_WORTH_PARSING: Final = re.compile(
    rf"\bmodule\b|{'|'.join((*READERS, *MANIFEST_TYPES))}|taint|(?:node|worker)_?(?:pool|group)"
)
_MAY_MAKE_POOLS: Final = re.compile(r"(?i)taint|(?:node|agent|worker)[_-]?(?:pool|group)")
_TAKES_YAML: Final = re.compile(r"values|helm|manifest|yaml")
"""Inputs whose text may be written elsewhere, so that the call itself says nothing of taints."""


def read(
    files: ModuleFiles, paths: list[str], named: Collection[str], is_foreign: Callable[[str], bool]
) -> Iterator[PoolBuilder | Field | InputError | Finding]:
    roots, errors, unused = root_modules(files, paths, named, _WORTH_PARSING)
    yield from errors
    for root in roots:
        yield from (made := [*_made_by(root)])
        if is_foreign(root.listed[0]):
            yield from _switched_off(root, sum(map(_is_pool, made)))
    for file in unused:
        if words := POOL_WORDS.search(text := files.text(file)):
            yield InputError(
                "these variables may describe pools, but only the module that takes them can say "
                "with which taints. List its folder under pools too.",
                Place(file, text.count("\n", 0, words.start()) + 1),
            )


def _made_by(root: Module) -> Iterator[PoolBuilder | Field | InputError]:
    walked = list(resource_instances(root, _matters, LAUNCH_TYPES))
    lists = [found for found in walked if not isinstance(found, InputError)]
    clusters = Clusters(_resource(one) for instances in lists for one in instances)
    for found in walked:
        yield from [found] if isinstance(found, InputError) else _pools(found, clusters)


def _switched_off(root: Module, pools: int) -> Iterator[Finding]:
    """On defaults that leave pools out, where the real values are plainly given outside git."""
    variables = {b.labels[0]: b for b in root.blocks if b.type == "variable" and b.labels}
    defaults = [name for name, block in variables.items() if "default" in block.attributes]
    if root.inputs or len(defaults) == len(variables):
        return

    def hides_pools(name: str) -> bool:
        other = Module(root.files, root.folder, root.code, {name: partial(unset, name, "is open")})
        other.listed = root.listed
        return sum(map(_is_pool, _made_by(other))) > pools

    if switches := [name for name in defaults if root.has_read(name) and hides_pools(name)]:
        yield unjudged(
            f"This module was read with the default of {listed(switches)}, and makes more pools "
            "with another value. Name its .tfvars file under pools. If git has none, write one "
            "in this repository.",
            variables[switches[0]].place,
        )


def _is_pool(made: PoolBuilder | Field | InputError) -> bool:
    return bool(format_of(made.value)) if isinstance(made, Field) else isinstance(made, PoolBuilder)


def _matters(module: Module, block: Block) -> bool:
    if block.type == "module":
        source = module.source(block)
        hinted = _MAY_MAKE_POOLS.search(block.text) or any(
            map(_TAKES_YAML.search, block.attributes)
        )
        return bool(source.startswith(".") or known_module(source) or hinted)
    type = block.labels[0]
    known = type in (*READERS, *LAUNCH_TYPES, *MANIFEST_TYPES)
    return known or bool(POOL_TYPE.search(type)) or "taint" in block.text.lower()


def _pools(
    instances: list[EvaluatedInstance], clusters: Clusters
) -> Iterator[PoolBuilder | Field | InputError]:
    resources = list(map(_resource, instances))
    for instance, resource in zip(instances, resources, strict=True):
        try:
            if instance.block.type == "module":
                made: Iterator[PoolBuilder | Field] = read_call(
                    resource, instance.module.source(instance.block)
                )
            else:
                made = read_resource(resource, resources)
            yield from clusters.assigned(resource, made)
        except (InputError, RecursionError) as error:
            yield blamed(error, instance.block.place)
            if instance.block.type == "module":
                return  # Its other instances would repeat the mistake.


def _resource(instance: EvaluatedInstance) -> TerraformResource:
    block, key, calls = instance.block, instance.key, instance.module.calls
    path = [c.key if c.key and not c.key.isdecimal() else c.block.labels[0] for c in calls]
    name = block.labels[-1]
    label = "-".join(filter(None, [*path[-1:], name if not path or name != "this" else "", key]))
    label = re.sub(r"[\s,]+", "-", label)
    values = Field(instance.values, partial(place_in, instance.values, block.place))
    return TerraformResource(block.labels[0], name, key, "/".join(path), values, label, block.text)
