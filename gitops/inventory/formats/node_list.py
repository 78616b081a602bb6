"""What `kubectl get nodes -o json` prints."""

from collections.abc import Sequence

from gitops.catalog.catalog import Catalog
from gitops.inventory.builder import Builders, PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.nodes import group_nodes
from gitops.model.taints import EFFECTS, as_text
from gitops.model.wording import listed


def read(nodes: Sequence[Field], catalog: Catalog) -> Builders:
    by_name = {as_text(_checked(node)["metadata.name"].value): node for node in nodes}
    for group in group_nodes((node.value for node in nodes), catalog):
        builder, name = PoolBuilder(group.pool), group.pool.name
        builder.set(place=by_name[group.nodes[0]].place)
        for taint, those in group.uneven.items():
            counted = "It counts" if taint in group.pool.taints else "It does not count"
            message = (
                f"Only {len(those):,} of the {len(group.nodes):,} nodes of pool {name} have "
                f"{taint}: {listed(those)}. {counted} as a taint of the pool."
            )
            builder.drift(message, (taint,), by_name[those[0]].place)
        yield builder


def _checked(node: Field) -> Field:
    """Unlike the API server's answer, a file may have been edited."""
    paths = ("metadata", "metadata.labels", "spec", "status", "status.capacity")
    for field in [node[path] for path in paths]:
        if field and not isinstance(field.value, dict):
            raise field.error("must be a mapping. Check its indentation.")
    if not isinstance(node.value.get("metadata"), dict) or not node.value["metadata"].get("name"):
        raise node["metadata.name"].error("is missing. Add it.")
    taints = node["spec.taints"]
    for entry in taints.entries():
        whole = isinstance(taints.value, list) and isinstance(entry.value, dict)
        if not whole or not entry.value.get("key") or entry.value.get("effect") not in EFFECTS:
            raise entry.error("is not a taint as kubectl prints it. Save the nodes again.")
    return node
