"""Builds a folder into objects, each of which knows its files and where a new patch would go."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from gitops.files.tree import FileKind, Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import Place
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.context import SourceContext
from gitops.sources.helm.source import Installation
from gitops.sources.helm.variants import Variant
from gitops.sources.kinds import DEPLOYERS
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.copy import Overlay, Stager
from gitops.sources.kustomize.stage import Stage
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Contents
from gitops.sources.provenance.resources import Origin, PatchList, Resource, resources_in
from gitops.yamledit.documents import Unwritten


@dataclass(frozen=True, slots=True)
class BuildSpec:
    """What to build: a folder, and what its deployer adds before and after kustomize."""

    folder: Location
    overlay: Overlay | None = None
    namespace: str = ""
    finish: Callable[[Resource], Resource] = lambda obj: obj
    rewritten: bool = False
    """Whether the deployer reads the folder's kustomization itself, and writes a new one."""
    variant: Variant | None = None
    """Set if the deployer is shared by clusters that each have a folder of their own."""


@dataclass(frozen=True, slots=True)
class Inflated(Contents):
    """What a kustomization yields, with the charts under its `helmCharts`."""

    charts: tuple[tuple[Place, Installation], ...] = ()


def build(
    context: SourceContext, tree: Tree, spec: BuildSpec, rendered: dict[int, str]
) -> Inflated:
    """A folder without a kustomization gets the one that Flux would write."""
    stager, folder, overlay = Stager(context, tree, rendered), spec.folder, spec.overlay
    with tree.recording() as read:
        file = fields.file_in(folder)
        root = fields.read(file, strict=not spec.rewritten) if file else _generated(folder)
        staged = stager.kustomization(folder, root, overlay)
    place = root.place() if file or not overlay else overlay.owner.place()
    skipped = context.renderer.follows_only and not _may_deploy_more(stager.stage)
    built = [] if skipped else stager.stage.build(staged, place)

    owners = [root.setter("patches")] if file else []
    if overlay:
        # Its patches come last, so a new one must follow those that set a list.
        theirs = overlay.owner.setter(*overlay.at, "patches")
        last_word = "olerations" in str(overlay.owner.get(*overlay.at, "patches"))
        owners.insert(0 if last_word else len(owners), theirs)
    owner = next((origin for origin in owners if not origin.read_only), None)
    settings = root.body | dict(overlay.settings if overlay else {})
    prefix, suffix = (str(settings.get(key) or "") for key in ("namePrefix", "nameSuffix"))
    objects = _patchable(built, owner, prefix, suffix)
    if overlay and spec.variant:
        objects = [_kept_below(obj, overlay, spec.variant) for obj in objects]
    if stager.stage.entangled:
        objects = [replace(obj, files=frozenset(read)) for obj in objects]
    return Inflated([*map(spec.finish, objects)], spec.namespace, tuple(stager.charts))


def post_rendered(
    context: SourceContext, tree: Tree, text: str, owner: Resource, at: KeyPath
) -> list[Resource]:
    """What Helm printed, after the patches of the post-renderers in the list at `at`."""
    stager = Stager(context, tree, {})
    staged = stager.output(text, f"the output of {owner}", owner, renderers := owner.each(*at))
    built = stager.stage.build(staged, owner.place(*at))
    if renderers and owner.get(*renderers[-1], "kustomize") is not None:
        return _patchable(built, owner.setter(*renderers[-1], "kustomize", "patches"))
    return _patchable(built, owner.setter(*at), wrapper=("kustomize", "patches", 0))


def _may_deploy_more(stage: Stage) -> bool:
    """Whether it has an object of a deploy tool, such as a HelmRelease or the source of one."""
    groups = (group for group, _ in DEPLOYERS if group != "kustomize.config.k8s.io")
    domains = "|".join({re.escape(".".join(group.split(".")[-2:])) for group in groups})
    held = str([file.values for file in stage.files.values()])
    return bool(re.search(rf"'apiVersion': '[^']*(\$|{domains})", held))


def _patchable(
    built: Sequence[tuple[Resource, bool]],
    owner: Origin | None,
    prefix: str = "",
    suffix: str = "",
    wrapper: KeyPath = (),
) -> list[Resource]:
    """Patches apply before their own kustomization renames anything."""
    twins = Counter((obj.kind, obj.name) for obj, _ in built)

    def patches(obj: Resource) -> PatchList | None:
        namespace = obj.namespace if twins[obj.kind, obj.name] > 1 else ""
        name = obj.name.removeprefix(prefix).removesuffix(suffix)
        return PatchList(owner, name, namespace, wrapper) if owner else None

    return [replace(obj, patches=patches(obj)) if free else obj for obj, free in built]


def _kept_below(obj: Resource, overlay: Overlay, folder: Variant) -> Resource:
    """No new list goes into the deployer's patches, which would override every cluster's folder."""
    at = (*overlay.at, "patches")
    theirs = [overlay.owner.setter(*path) for path in (at, *overlay.owner.each(*at))]
    why = ReadOnly(
        Cause.PER_CLUSTER,
        f"A patch that all clusters share would override {folder.name}. Set the list there.",
    )

    def overrides(origin: Origin) -> bool:
        holders = (one.path for one in theirs if one.document.file == origin.document.file)
        within = any(origin.path[: len(path)] == path for path in holders)
        return within and not folder.allows(origin.document.file, None)

    origins = tuple(
        replace(one, read_only=one.read_only or why)
        if overrides(one) and "olerations" not in f"{one.mount}{one.value}"
        else one
        for one in obj.origins
    )
    barred = obj.patches and overrides(obj.patches.origin)
    return replace(obj, origins=origins, patches=None if barred else obj.patches)


def _generated(folder: Location) -> Resource:
    resources = list(_scanned(folder, ()))
    return Resource({"resources": resources}, (Origin(Unwritten(Place(str(folder)))),))


def _scanned(folder: Location, above: tuple[str, ...]) -> Iterator[str]:
    for name, child in folder.named_children():
        if child.kind is not FileKind.FOLDER:
            if child.kind and not name.endswith(".json") and _holds_objects(child):
                yield name
        elif child.absent:
            continue
        elif fields.file_in(child):
            yield name
        elif str(child) not in above and not child.below("Chart.yaml").kind:
            yield from (f"{name}/{one}" for one in _scanned(child, (*above, str(folder))))


def _holds_objects(file: Location) -> bool:
    """Flux fails on other YAML unless it is told to ignore it, so a working fleet does."""
    objects = resources_in(file.documents(), None, file.files)
    return any(obj.name and obj.group != "poolsync.dev" for obj in objects)
