"""Decides in which layer of values a list is, or should be, written."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gitops.model.edits import INSIDE, Address, KeyPath, Step, ValueEdit, dig, dotted
from gitops.model.errors import InputError, Place
from gitops.model.slots import Anchor, Cause, Encoding, PodField, ReadOnly, Slot
from gitops.model.taints import Toleration
from gitops.model.workloads import Workload
from gitops.sources.helm.candidates import SWITCHES, Candidate, named_lists
from gitops.sources.helm.output import RenderedChart
from gitops.sources.helm.probe import ValueBinding
from gitops.sources.helm.values import Layer, stacked, walk, whole_list
from gitops.sources.podspec.selector_fields import entries_in, marked_values
from gitops.sources.provenance.resources import NOT_YAML

_NO_FILE = ReadOnly(
    Cause.NO_FILE,
    "The release has no values file that poolsync can write. List one under its values.",
)


def slots_for(
    binding: ValueBinding, layers: Sequence[Layer], values: dict[str, Any], release: Place
) -> Iterator[Slot]:
    """The layer that sets the list, else the last writable one; then the others that would win.

    No new list goes above a layer that differs by cluster, unless its own layer does too.
    """
    candidate = binding.candidate
    entries = candidate.entries(values)
    path = candidate.whole_path
    setter = _setter(layers, path)
    able = [index for index, layer in enumerate(layers) if layer.holds(path)]
    able.sort(key=lambda index: (layers[index].spare, -index))
    order = [*([] if setter is None else [setter]), *able]
    winning = [index for index in dict.fromkeys(order) if index >= (setter or 0)]
    writable = [
        index
        for index in winning
        if not layers[index].read_only and not _overrides(layers[setter or 0 : index + 1])
    ]
    obstacle = (
        None if writable else _per_cluster(layers[setter or 0 :], set_here=setter is not None)
    )
    holder = whole_list(candidate.path)

    for rank, index in enumerate(writable or winning[:1]):
        layer = layers[index]
        own = index == setter and not binding.inherited
        copied = holder is not None and index != setter
        slot = _slot(layer, candidate, entries or binding.inherited, written=own)
        slot = replace(
            slot,
            reaches=binding.reaches,
            rank=2 * rank + (not (own and entries)) + 100 * copied,
            scaffold=(
                (ValueEdit(layer.document.address(layer.where(holder)), dig(values, holder)),)
                if holder and copied
                else ()
            ),
            read_only=obstacle or layer.read_only or (NOT_YAML if entries is None else None),
        )
        yield _with_selector(slot, binding, layers, layer if index == setter else None)
    if not winning:
        slot = Slot(
            Address(release.file, path=path),
            release,
            dotted(candidate.path),
            binding.reaches,
            tuple(entries or binding.inherited),
            encoding=candidate.encoding,
            read_only=_NO_FILE,
        )
        yield _with_selector(slot, binding, layers, None)


def _with_selector(
    slot: Slot, binding: ValueBinding, layers: Sequence[Layer], setter: Layer | None
) -> Slot:
    """With what a selector needs besides its entries. `setter` is the slot's layer, if it is it."""
    candidate, address = binding.candidate, slot.address
    if (field := candidate.field) is PodField.TOLERATIONS:
        return slot
    hidden = _hidden(layers, candidate.whole_path)
    slot = replace(slot, field=field, encoding=Encoding.LIST, read_only=slot.read_only or hidden)
    if setter and candidate.is_text_selector and dig(setter.values, candidate.path):
        try:
            entries = entries_in(setter.document.get(setter.where(candidate.whole_path)), field)
        except InputError:
            return replace(slot, read_only=slot.read_only or NOT_YAML)
        slot = replace(slot, entries=tuple(entries), written=True)
    else:
        slot = replace(slot, scaffold=(*slot.scaffold, *_carried(binding, address)))
        slot = replace(slot, written=slot.written and not candidate.is_text_selector)
    if not (setter and slot.written):
        return slot
    marked = marked_values(setter.document, setter.where(candidate.whole_path), field, slot.entries)
    return replace(slot, marked_values=marked)


def _carried(binding: ValueBinding, entries: Address) -> Iterator[ValueEdit]:
    """What a chart supplies only while the value is unset. `entries` is where those go."""
    candidate = binding.candidate
    value = replace(entries, path=entries.path[: len(entries.path) - len(candidate.inner)])
    if candidate.is_text_selector:
        yield ValueEdit(replace(value, path=value.path[:-1]), "")
    above = candidate.field.inner[: len(candidate.field.inner) - len(candidate.inner)]
    for path, leaf in binding.inherited_beside:
        if path[: len(above)] == above:
            yield ValueEdit(value.below(*path[len(above) :]), leaf)


def _hidden(layers: Sequence[Layer], path: KeyPath) -> ReadOnly | None:
    """Nothing can prove that a selector stays which git does not show."""
    for hidden in filter(None, (layer.hidden for layer in layers)):
        if any(path[: len(above)] == above for above in hidden.paths):
            why = f"{hidden.holder} may set it too, and git does not show its values."
            return ReadOnly(Cause.SECRET, why)
    return None


def _overrides(layers: Sequence[Layer]) -> bool:
    """Whether a list in the last of these would override that of some other cluster."""
    *below, top = layers
    variants = (layer.variant for layer in below if layer.variant)
    return not all(variant.allows(top.document.file, top.variant) for variant in variants)


def _per_cluster(layers: Sequence[Layer], *, set_here: bool) -> ReadOnly | None:
    """Why nothing may be put above these layers, of which the first has the list if `set_here`."""
    variants = [v for layer in layers if (v := layer.variant) and v.confirmed()]
    if not variants:
        return None
    own, last = layers[0].read_only if set_here else None, variants[-1]
    way_out = f"Create {last.file} for it" if last.file else "Set it in this cluster's own values"
    message = (
        f"A list that all clusters share would override {last.name}, which may differ by "
        f"cluster. {way_out}."
    )
    return ReadOnly(Cause.PER_CLUSTER, own.message if own else message)


def written_lists(
    defaults: dict[str, Any],
    layers: Sequence[Layer],
    output: RenderedChart,
    delimited: Collection[str],
    reads: Callable[[Step], bool],
) -> Iterator[Slot]:
    """The lists that the layers hold, matched to workloads by their entries and with no probe.

    Of the chart's `defaults`, the outline is enough. `reads` says which top-level keys it knows.
    """
    values = stacked(layers, defaults)
    for index, layer in enumerate(layers):
        for candidate in named_lists(layer.values, delimited):
            if not (entries := candidate.entries(layer.values)):
                continue
            slot = _slot(layer, candidate, entries, written=True)
            slot = replace(slot, read_only=layer.read_only, anchor=_anchor(layer, entries, reads))
            setter = layers[_setter(layers, candidate.path) or index]
            if setter is not layer:
                place = setter.document.place(setter.where(candidate.path))
                yield replace(slot, replaced_by=place, unused=_unused(slot, output))
                continue
            off = _switched_off(values, candidate.path)
            literal = {entry.key for entry in slot.tolerations if "{{" not in entry.key}
            holders = [w for w in output.workloads if literal and literal <= _keys_held([w])]
            yield replace(
                slot,
                reaches=frozenset(workload.ref for workload in holders),
                hides=candidate.encoding.read(candidate.entries(defaults) or ()),
                unused=frozenset() if off else _unused(slot, output),
            )


def written_keys(layers: Sequence[Layer], delimited: Collection[str]) -> set[str]:
    """What to look for in a render, to tell whether each written entry is in use."""
    return {
        _heard_as(entry)
        for layer in layers
        for candidate in named_lists(layer.values, delimited)
        for entry in candidate.encoding.read(candidate.entries(layer.values) or ())
    }


def _heard_as(entry: Toleration) -> str:
    return entry.key or entry.operator


def _anchor(layer: Layer, entries: list[Any], reads: Callable[[Step], bool]) -> Anchor | None:
    """Aliases and merge keys give the very same list, and the anchor comes before them."""
    paths = [path for path, value in walk(layer.values) if value is entries]
    if len(paths) < 2 or reads(paths[0][0]):
        return None
    first, *aliases = (layer.document.address(layer.where(path)) for path in paths)
    return Anchor(first, frozenset(aliases))


def _setter(layers: Sequence[Layer], path: KeyPath) -> int | None:
    deciding = [index for index, layer in enumerate(layers) if layer.decides(path)]
    return deciding[-1] if deciding else None


def _slot(layer: Layer, candidate: Candidate, entries: Sequence[Any], *, written: bool) -> Slot:
    path = layer.where(candidate.whole_path)
    marking = written and entries and candidate.field is PodField.TOLERATIONS
    inner = (*path, INSIDE) if candidate.encoding is Encoding.YAML else path
    return Slot(
        address=layer.document.address(path),
        place=layer.document.place(path),
        label=dotted(candidate.path),
        reaches=frozenset(),
        entries=tuple(entries),
        written=written,
        marked=layer.document.marked(inner) if marking else frozenset(),
        encoding=candidate.encoding,
    )


def _keys_held(workloads: Sequence[Workload]) -> set[str]:
    """An entry is known by its key alone, because a template may drop or add the other fields."""
    return {entry.key for workload in workloads for entry in workload.tolerations}


def _unused(slot: Slot, output: RenderedChart) -> frozenset[int]:
    held = _keys_held(output.workloads)
    return frozenset(
        index
        for index, entry in enumerate(slot.tolerations)
        if entry.key not in held
        and _heard_as(entry) not in output.keys_elsewhere
        and "{{" not in entry.key
    )


def _switched_off(values: dict[str, Any], path: KeyPath) -> bool:
    above = (dig(values, path[:depth]) for depth in range(len(path)))
    nodes = (node for node in above if isinstance(node, dict))
    return any(node.get(switch) is False for node in nodes for switch in SWITCHES)
