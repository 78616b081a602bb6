"""An entry of `helmCharts`, as an installation for our own Helm."""

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, suggest
from gitops.render.pull import ChartRef
from gitops.sources.context import SourceContext
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import ValuesStack
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Resource

_MERGES = ("override", "merge", "replace")


def installation_of(
    context: SourceContext, tree: Tree, folder: Location, obj: Resource, at: KeyPath
) -> Installation:
    name, version, repo = (
        obj.required(*at, "name"),
        obj.text(*at, "version"),
        obj.text(*at, "repo"),
    )
    home = folder.below(obj.text("helmGlobals", "chartHome") or "charts")
    local = home.below(f"{name}-{version}/{name}" if version and repo else name)
    where = local if local.kind or not repo else ChartRef(repo, name, version or None)
    chart = context.chart(tree, where)
    if (merge := obj.text(*at, "valuesMerge") or "override") not in _MERGES:
        message = f'valuesMerge "{merge}" is not valid. {suggest(merge, _MERGES)}'
        raise InputError(message, obj.place(*at, "valuesMerge"))

    stack = ValuesStack(context, tree)
    inline, file = (*at, "valuesInline"), obj.text(*at, "valuesFile")
    has_inline = bool(obj.get(*inline))
    if has_inline and merge == "merge":
        # The inline values only fill in what the file, or else the chart, leaves out.
        stack.inline(obj, inline)
        if not file:
            stack.packaged(chart, "values.yaml")
    if file and not (has_inline and merge == "replace"):
        stack.reference(folder, file)
    if merge == "override" or (merge == "replace" and has_inline) or not (file or has_inline):
        stack.inline(obj, inline)
    for path in obj.each(*at, "additionalValuesFiles"):
        stack.reference(folder, obj.required(*path))

    namespace = obj.text(*at, "namespace") or obj.text("namespace")
    target = context.target(
        obj.text(*at, "releaseName") or "release-name",
        namespace,
        obj.text(*at, "kubeVersion"),
        obj.sequence(*at, "apiVersions"),
    )
    return stack.installation(target, chart)
