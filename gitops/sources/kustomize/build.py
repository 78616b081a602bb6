"""Builds a folder into objects, each of which knows its files and where a new patch would go."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gitops.files.tree import Kind, Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import Place
from gitops.sources.context import Surroundings
from gitops.sources.helm.source import Installation
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.copy import Copy, Overlay
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Item, Part, PatchList, Unwritten, items_in


@dataclass(frozen=True, slots=True)
class Built:
    items: Sequence[Item]
    charts: Sequence[tuple[Place, Installation]] = ()


def build(
    around: Surroundings,
    tree: Tree,
    folder: Location,
    inputs: set[str],
    overlay: Overlay | None = None,
    rendered: Mapping[int, str] | None = None,
) -> Built:
    """A folder without a kustomization gets the one that Flux would write."""
    if file := fields.file_in(folder):
        root = fields.read(file, inputs)
    else:
        root = _generated(folder, inputs)
    copy = Copy(around, tree, inputs, rendered or {})
    staged = copy.kustomization(folder, root, overlay)
    place = root.place() if file or not overlay else overlay.owner.place()
    built = copy.stage.build(around.renderer.kustomize, staged, place)

    owners = [root.setter("patches")] if file else []
    if overlay:
        # Its patches come last, so a new one must follow those that set a list.
        theirs = overlay.owner.setter(*overlay.at, "patches")
        last_word = "olerations" in str(overlay.owner.get(*overlay.at, "patches"))
        owners.insert(0 if last_word else len(owners), theirs)
    owner = next((part for part in owners if not part.obstacle), None)
    settings = root.body | dict(overlay.settings if overlay else {})
    prefix, suffix = (str(settings.get(key) or "") for key in ("namePrefix", "nameSuffix"))
    items = _patchable(built, owner, prefix, suffix)
    if copy.entangled:
        items = [replace(item, inputs=frozenset(inputs)) for item in items]
    return Built(items, copy.charts)


def post_rendered(
    around: Surroundings, tree: Tree, text: str, owner: Item, at: KeyPath
) -> list[Item]:
    """What Helm printed, after the patches of the post-renderers in the list at `at`."""
    copy = Copy(around, tree, set(), {})
    staged = copy.output(text, f"the output of {owner}", owner, owner.each(*at))
    built = copy.stage.build(around.renderer.kustomize, staged, owner.place(*at))
    renderers = owner.each(*at)
    if renderers and owner.get(*renderers[-1], "kustomize") is not None:
        return _patchable(built, owner.setter(*renderers[-1], "kustomize", "patches"))
    return _patchable(built, owner.setter(*at), wrapper=("kustomize", "patches", 0))


def _patchable(
    built: Sequence[tuple[Item, bool]],
    owner: Part | None,
    prefix: str = "",
    suffix: str = "",
    wrapper: KeyPath = (),
) -> list[Item]:
    """Patches apply before their own kustomization renames anything."""
    twins = Counter((item.kind, item.name) for item, _ in built)

    def patches(item: Item) -> PatchList | None:
        namespace = item.namespace if twins[item.kind, item.name] > 1 else ""
        name = item.name.removeprefix(prefix).removesuffix(suffix)
        return PatchList(owner, name, namespace, wrapper) if owner else None

    return [replace(item, patches=patches(item)) if free else item for item, free in built]


def _generated(folder: Location, inputs: set[str]) -> Item:
    start = "" if folder.path == "." else f"{folder.path}/"
    resources = [found.path.removeprefix(start) for found in _scanned(folder, inputs, ())]
    return Item({"resources": resources}, (Part(Unwritten(Place(str(folder)))),))


def _scanned(folder: Location, inputs: set[str], above: tuple[str, ...]) -> Iterator[Location]:
    for child in folder.children():
        if child.kind is not Kind.FOLDER:
            if not child.path.endswith(".json") and _holds_objects(child, inputs):
                yield child
        elif fields.file_in(child):
            yield child
        elif child.path not in above and not child.below("Chart.yaml").kind:
            yield from _scanned(child, inputs, (*above, folder.path))


def _holds_objects(file: Location, inputs: set[str]) -> bool:
    """Flux fails on other YAML unless it is told to ignore it, so a working fleet does."""
    items = items_in(file.documents(inputs), None)
    return any(item.name and item.group != "poolsync.dev" for item in items)
