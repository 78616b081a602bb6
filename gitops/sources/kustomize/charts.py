"""An entry of `helmCharts`, as an installation for our own Helm."""

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, suggest
from gitops.render.pull import Remote
from gitops.sources.context import Surroundings
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import Stack
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Item

_MERGES = ("override", "merge", "replace")


def installation_of(
    around: Surroundings, tree: Tree, folder: Location, item: Item, at: KeyPath, inputs: set[str]
) -> Installation:
    name, version, repo = (
        item.required(*at, "name"),
        item.text(*at, "version"),
        item.text(*at, "repo"),
    )
    home = folder.below(item.text("helmGlobals", "chartHome") or "charts")
    local = home.below(f"{name}-{version}/{name}" if version and repo else name)
    where = local if local.kind or not repo else Remote(repo, name, version or None)
    chart = around.chart(tree, where, inputs)
    if (merge := item.text(*at, "valuesMerge") or "override") not in _MERGES:
        message = f'valuesMerge "{merge}" is not valid. {suggest(merge, _MERGES)}'
        raise InputError(message, item.place(*at, "valuesMerge"))

    stack = Stack(around, tree, inputs)
    inline, file = (*at, "valuesInline"), item.text(*at, "valuesFile")
    has_inline = bool(item.get(*inline))
    if has_inline and merge == "merge":
        # The inline values only fill in what the file, or else the chart, leaves out.
        stack.inline(item, inline)
        if not file:
            stack.packaged(chart, "values.yaml")
    if file and not (has_inline and merge == "replace"):
        stack.reference(folder, file)
    if merge == "override" or (merge == "replace" and has_inline) or not (file or has_inline):
        stack.inline(item, inline)
    for path in item.each(*at, "additionalValuesFiles"):
        stack.reference(folder, item.required(*path))

    namespace = item.text(*at, "namespace") or item.text("namespace")
    target = around.target(
        item.text(*at, "releaseName") or "release-name",
        namespace,
        item.text(*at, "kubeVersion"),
        item.sequence(*at, "apiVersions"),
    )
    return stack.installation(target, chart)
