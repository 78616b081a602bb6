"""One release of a helmfile: its chart, its values, and what it sets by path."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from gitops.files.tree import Tree
from gitops.model.edits import INSIDE, placed
from gitops.model.errors import InputError
from gitops.model.findings import unjudged
from gitops.model.slots import Cause, Encoding, Graft, PodField, Slot
from gitops.model.wording import listed
from gitops.model.workloads import Ref, Role
from gitops.render.pull import ChartRef
from gitops.sources import sops
from gitops.sources.context import SourceContext
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import ValuesStack
from gitops.sources.helm.values import whole_list
from gitops.sources.helmfile.secrets import absent_file, asked_for, with_stand_ins
from gitops.sources.helmfile.spec import ReleaseSpec
from gitops.sources.helmfile.templates.unknowns import WAY_OUT, guessed, is_unknown
from gitops.sources.helmfile.values import HelmfileValues
from gitops.sources.kustomize.remote import remote_base
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import ResourceRef
from gitops.sources.provenance.resources import Resource
from gitops.sources.source import Reading

_DECIDING = ("installed", "chart", "version")
_CHANGES_OUTPUT = (
    *("jsonPatches", "strategicMergePatches", "transformers", "postRenderer", "dependencies"),
    "env",
)
_SETS_VALUES = re.compile(r"--(set|values|post-renderer)|-f\b")


class HelmfileRelease(DeclaredRelease):
    """An entry under `releases`."""

    def __init__(self, ref: ResourceRef, context: SourceContext) -> None:
        super().__init__(ref.key, ref.original.place("name"), context, ref)
        self._ref = ref
        self.pulled = not ref.original.text("chart").startswith(".")

    def read(self, tree: Tree) -> Reading:
        reading, obj = super().read(tree), self._ref.original
        agents = [str(one.ref) for one in reading.workloads if one.role is Role.AGENT]
        keys = [key for key in _DECIDING if is_unknown(obj.get(key))]
        keys = [key for key in keys if self.pulled or key != "version"]
        if not keys or reading.problems or not (agents or "chart" in keys):
            return reading
        subject = "whether it is installed" if keys[0] == "installed" else f"its {keys[0]}"
        message = (
            f"Git does not tell {subject}, so {listed(agents, 2) or 'it'} was judged on a guess. "
            + WAY_OUT
        )
        about = Ref("release", obj.namespace, obj.name, source=self.key)
        doubt = unjudged(message, obj.place(keys[0]), about)
        return replace(reading, unjudged=(*reading.unjudged, doubt))

    def installation(self, tree: Tree) -> Installation:
        made = self._as_written(tree)
        if absent_file(made) is None:
            return made
        ask = partial(asked_for, made, lambda tried: self._rendered(tree, tried).doubts)
        return with_stand_ins(made, self._recall(made, "secrets", list[tuple[str | int, ...]], ask))

    def _as_written(self, tree: Tree) -> Installation:
        spec = self._ref.resolve(tree)
        assert isinstance(spec, ReleaseSpec)
        _refuse_unapplied(spec)
        folder = Location.own(tree, spec.folder)
        stack = ValuesStack(self.context, tree)
        HelmfileValues(spec, folder, stack).gather()
        obj = spec.with_body(guessed(spec.body))
        chart = self.context.chart(tree, self._chart(tree, obj, folder))
        target = self.context.target(
            obj.required("name"),
            obj.text("forceNamespace") or obj.namespace,
            obj.text("kubeVersion"),
            obj.sequence("apiVersions"),
        )
        return stack.installation(target, chart)

    def slots(self, tree: Tree, wanted: Collection[Ref], field: PodField) -> tuple[Slot, ...]:
        """A release without values gets its first, inline."""
        slots, obj = super().slots(tree, wanted, field), self._ref.resolve(tree)
        own = obj.origins[0].within(("values",))
        if own is None or own.read_only or obj.get("values") or obj.get("secrets"):
            return slots
        values = own.document.address(own.path)

        def inline(slot: Slot) -> Slot:
            path = slot.address.path
            homeless = slot.read_only_cause is Cause.NO_FILE
            if (
                not homeless
                or slot.encoding is not Encoding.LIST
                or whole_list(path)
                or INSIDE in path
            ):
                return slot
            item: dict[str, object] = {}
            for carried in slot.scaffold:
                item = placed(item, carried.address.path, carried.value)
            graft, address = Graft(values, 0, item, path), values.below(0, *path)
            return replace(slot, address=address, scaffold=(), read_only=None, graft=graft)

        return tuple(map(inline, slots))

    def _chart(self, tree: Tree, obj: Resource, folder: Location) -> Location | ChartRef:
        chart, version = obj.required("chart"), obj.text("version") or None
        if sops.STAND_IN in (chart if chart.startswith(".") else f"{chart} {version}"):
            raise InputError(f"git does not tell which chart it has. {WAY_OUT}", obj.place("chart"))
        alias, _, name = chart.partition("/")
        if chart.startswith("oci://"):
            return ChartRef.of_reference(chart, version)
        if chart.startswith("git::") and (base := remote_base(re.sub(r"\.git@", ".git//", chart))):
            return self.context.git(tree, base.url, base.ref).below(base.folder)
        if url := obj.text("helmfile", "repositories", alias):
            if url.startswith("oci://"):
                return ChartRef.of_reference(f"{url.rstrip('/')}/{name}", version)
            return ChartRef(url, name, version)
        if chart.startswith(".") or folder.below(chart).kind or not name:
            return folder.below(chart)
        message = f"{alias} is no folder, and no repository of this helmfile. List it under those."
        raise InputError(message, obj.place("chart"))


def _refuse_unapplied(obj: Resource) -> None:
    for key in _CHANGES_OUTPUT:
        if obj.get(key):
            raise InputError(
                f"poolsync does not apply a helmfile's {key}. Commit what `helmfile template` "
                "prints for this release, list that under manifests, and ignore the release.",
                obj.place(key),
            )
    if found := _SETS_VALUES.search(str(obj.get("helmfile", "args"))):
        message = f"poolsync does not pass {found[0]} in helmDefaults.args to Helm."
        raise InputError(f"{message} Move what it sets to the releases.", obj.place())
