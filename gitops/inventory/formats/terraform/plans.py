"""The output of `terraform show -json`, for a plan or a state, and a state file itself."""

import re
from collections.abc import Iterator
from typing import Any

from gitops.inventory.builder import PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.formats.terraform.clusters import Clusters
from gitops.inventory.formats.terraform.resources import TerraformResource, read_resource
from gitops.model.unknown import Unknown


def read(document: Field) -> Iterator[PoolBuilder | Field]:
    resources = list(_resources(document))
    clusters = Clusters(resources)
    for resource in resources:
        yield from clusters.assigned(resource, read_resource(resource, resources))


def _resources(document: Field) -> Iterator[TerraformResource]:
    changes = document["resource_changes"].entries()
    pending = {
        change["address"].written: change["change.after_unknown"].value for change in changes
    }
    for module, entry, values, index in _entries(document):
        if entry["mode"].word == "data" or not values:
            continue
        name, key = entry["name"].written, index.written or None
        # In a module's instance the resource is often just `this`, and the instance has the name.
        outer = re.findall(r'\["([^"]+)"\]', module)
        label = key if key and not key.isdecimal() else "-".join(filter(None, [name, key]))
        label = outer[-1] if outer and label in (name, f"{name}-0") else label
        address = entry["address"].written
        marked = values.holding(_marked(values.value, pending.get(address), address))
        yield TerraformResource(entry["type"].written, name, key, module, marked, label)


def _entries(document: Field) -> Iterator[tuple[str, Field, Field, Field]]:
    """Each instance's module, its resource, its values and its key."""
    modules = [(document["planned_values"] | document["values"])["root_module"]]
    for module in modules:
        modules += module["child_modules"].entries()
        for entry in module["resources"].entries():
            yield module["address"].written, entry, entry["values"], entry["index"]
    if not modules[0]:
        for entry in document["resource_changes"].entries():
            yield entry["module_address"].written, entry, entry["change.after"], entry["index"]
    for entry in document["resources"].entries():
        for instance in entry["instances"].entries():
            yield entry["module"].written, entry, instance["attributes"], instance["index_key"]


def _marked(value: Any, pending: Any, name: str) -> Any:
    """The value, with an `Unknown` wherever the plan's `after_unknown` is true."""
    if pending in (True, "true"):
        return Unknown(f"the plan leaves {name} open until it is applied")
    if isinstance(pending, dict) and isinstance(value, dict | None) and pending:
        known = value or {}
        return known | {k: _marked(known.get(k), v, f"{name}.{k}") for k, v in pending.items()}
    if isinstance(pending, list) and isinstance(value, list) and len(value) == len(pending):
        return [_marked(item, inner, name) for item, inner in zip(value, pending, strict=True)]
    return value
