"""The workloads of a bundle, and for each the file whose list wins or else a place for a patch."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gitops.files.tree import Tree
from gitops.model.edits import INSIDE, KeyPath
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unreadable
from gitops.model.slots import Encoding, Graft, Slot
from gitops.model.workloads import Ref
from gitops.sources.context import Surroundings
from gitops.sources.helm.values import placed
from gitops.sources.podspec import scheduling
from gitops.sources.podspec.workloads import Objects, Site
from gitops.sources.provenance.builds import Bundle
from gitops.sources.provenance.resources import Item, Part
from gitops.sources.source import Reading

Traced = tuple[Site, Item]
_NO_PODS = ("ConfigMap", "Secret", "CustomResourceDefinition")


class BundleSource:
    slow = True

    def __init__(self, bundle: Bundle, around: Surroundings) -> None:
        self.key = bundle.key
        self._bundle = bundle
        self._config = around.config

    def read(self, tree: Tree) -> Reading:
        inputs: set[str] = set()
        problems: list[Finding] = []
        traced, objects = self._traced(tree, inputs, problems)
        suspended = self._bundle.owner.suspended if self._bundle.owner else None
        return Reading(
            inputs=frozenset(inputs),
            workloads=tuple(replace(site.workload, suspended=suspended) for site, _ in traced),
            runtime_classes=tuple(objects.runtime_classes),
            lists=tuple(written_slots(traced)),
            problems=tuple(problems),
        )

    def slots(self, tree: Tree, wanted: Collection[Ref]) -> tuple[Slot, ...]:
        traced, _ = self._traced(tree, set(), [])
        slots = joined(slot for site, item in traced for slot in slots_of(site, item))
        return with_grafts(slots, traced, wanted)

    def _traced(
        self, tree: Tree, inputs: set[str], problems: list[Finding]
    ) -> tuple[list[Traced], Objects]:
        objects = Objects(self.key, self._config.catalog, self._config.kube_version)
        traced: list[Traced] = []
        try:
            contents = self._bundle.contents(tree, inputs)
        except InputError as error:
            problems += unreadable(error)
            return traced, objects
        objects.namespace = contents.namespace
        for item in contents.items:
            try:
                traced += sites_of(item, objects) if item.chart is None else []
            except InputError as error:
                problems += unreadable(error)
        return traced, objects


def sites_of(item: Item, objects: Objects) -> list[Traced]:
    known = len(objects.sites)
    if item.kind not in _NO_PODS:
        objects.add(item.document)
    return [(site, item) for site in objects.sites[known:]]


def slots_of(site: Site, item: Item) -> Iterator[Slot]:
    """The part that sets the list, and then the later patches, any of which could replace it."""
    parts = item.parts_at(*site.path)
    setter = item.setter(*site.path)
    later = parts[parts.index(setter) + 1 :]
    # Operations of a JSON patch may add to the list, or change its entries.
    amended = any(part.mount for part in later)
    held = scheduling.entries_at(setter.document, setter.path, site.encoding)
    exact = not amended and (not isinstance(held, list) or len(held) == len(site.entries))
    entries = site.entries if exact or not isinstance(held, list) else tuple(held)
    yield _slot(site, setter, entries, written=True)
    for rank, part in enumerate(reversed(later), 1):
        if not (part.mount or part.obstacle or part.shared or amended):
            yield replace(_slot(site, part, site.entries, written=False), rank=rank)


def written_slots(traced: Iterable[Traced]) -> list[Slot]:
    return joined(s for site, item in traced if (s := next(slots_of(site, item))).entries)


def joined(slots: Iterable[Slot]) -> list[Slot]:
    """One slot for each address. A patch, or a base that is used twice, reaches several."""
    found: dict[object, Slot] = {}
    for slot in slots:
        first = found.setdefault(slot.address, slot)
        found[slot.address] = replace(first, reaches=first.reaches | slot.reaches)
    return list(found.values())


def with_grafts(
    slots: Sequence[Slot], traced: Iterable[Traced], wanted: Collection[Ref]
) -> tuple[Slot, ...]:
    """Adds a new patch for each wanted workload that nothing writable reaches."""
    unserved = set(wanted).difference(*(slot.reaches for slot in slots if not slot.obstacle))
    grafts = (_graft(site, item) for site, item in traced if site.workload.ref in unserved)
    return (*slots, *filter(None, grafts))


def _slot(site: Site, part: Part, entries: tuple[Any, ...], *, written: bool) -> Slot:
    inner = (*part.path, INSIDE) if site.encoding is Encoding.YAML else part.path
    return Slot(
        address=part.document.address(part.path),
        place=part.place,
        label=str(site.path[-1]),
        reaches=frozenset([site.workload.ref]),
        entries=entries,
        written=written,
        marked=part.document.marked(inner) if written else frozenset(),
        encoding=site.encoding,
        obstacle=part.obstacle,
    )


def _graft(site: Site, item: Item) -> Slot | None:
    owner = item.patches
    if not owner or owner.part.obstacle or site.encoding is not Encoding.LIST:
        return None
    patch: Any
    hole: KeyPath
    if any(isinstance(step, int) for step in site.path):
        # A merge would replace the whole list that the path goes through.
        steps = (str(step).replace("~", "~0").replace("/", "~1") for step in site.path)
        patch, hole = [{"op": "add", "path": f"/{'/'.join(steps)}"}], (0, "value")
    else:
        head = {"apiVersion": item.text("apiVersion"), "kind": item.kind}
        patch, hole = {**head, "metadata": {"name": owner.name}}, site.path
    target = {"kind": item.kind, "name": owner.name}
    target |= {"namespace": owner.namespace} if owner.namespace else {}
    new: Any = {"target": target, "patch": patch}
    new = placed({}, owner.wrapper[:-1], [new]) if owner.wrapper else new
    part = owner.part
    address = part.document.address(part.path)
    length = len(part.value) if isinstance(part.value, list) else 0
    return Slot(
        address=address.below(f"{item.kind}/{owner.namespace}/{owner.name}", *site.path),
        place=part.place,
        label=str(part.path[-1]),
        reaches=frozenset([site.workload.ref]),
        entries=site.entries,
        graft=Graft(address, length, new, (*owner.wrapper, "patch", INSIDE, *hole)),
    )
