"""A chart with its values, as a source. Whoever declares the release says what those are."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from textwrap import shorten
from typing import TypeVar

from gitops.catalog.catalog import Catalog
from gitops.catalog.unknown import KindSchema, Learned
from gitops.files.tree import Tree, join
from gitops.model.errors import InputError, Place, SharedCause
from gitops.model.findings import unreadable
from gitops.model.needs.related import Malformed, Related
from gitops.model.secrets import scrubbed, secrets_in
from gitops.model.slots import PodField, Slot
from gitops.model.taints import Toleration
from gitops.model.workloads import Ref, Workload
from gitops.render.chart import Chart
from gitops.render.helm import Helm, HelmError, Target
from gitops.render.renderer import Renderer
from gitops.sources.helm.cache import cached
from gitops.sources.helm.candidates import Candidate, may_read, outline
from gitops.sources.helm.definitions import crds_of, schemas_of, with_crds
from gitops.sources.helm.fallbacks import agents_at_stake, fallback_of
from gitops.sources.helm.hidden.doubts import Doubts, HiddenValues
from gitops.sources.helm.hidden.gates import GatedAgent, gated_agents
from gitops.sources.helm.layering import slots_for, written_keys, written_lists
from gitops.sources.helm.output import (
    Manifest,
    RenderedChart,
    manifests_in,
    read_output,
    selector_markers,
)
from gitops.sources.helm.probe import ProbeResult
from gitops.sources.helm.rounds import ProbeRounds
from gitops.sources.helm.values import Layer, defaults
from gitops.sources.memo import Once
from gitops.sources.podspec.workloads import WorkloadCollector
from gitops.sources.provenance.resources import Resource
from gitops.sources.source import Reading

T = TypeVar("T")

_TEMPLATE_LINE = re.compile(r"([-\w.]+/(?:[-\w.]+/)*templates/[-\w./]+):(\d+)")


@dataclass(frozen=True, slots=True)
class PostRenderer:
    """The patches that are applied to what Helm printed."""

    key: Hashable
    """Equal for those that do the same."""
    apply: Callable[[str], list[Resource]]
    idle: bool = False
    """Whether there is no patch yet, and only a place for one."""


@dataclass(frozen=True, slots=True)
class Installation:
    """All that one render takes, as a tree has it."""

    target: Target
    chart: Chart
    layers: tuple[Layer, ...]
    validate: bool = True
    """Not where values are stand-ins or placeholders, which a chart's schema may refuse."""
    post_render: PostRenderer | None = None

    @property
    def texts(self) -> tuple[bytes, ...]:
        return tuple(layer.text for layer in self.layers if layer.text)

    @property
    def inputs(self) -> tuple[Hashable, ...]:
        """All that Helm's own output depends on."""
        return self.target, self.chart.digest, self.validate, *self.texts

    def render(self, helm: Helm) -> str:
        """What Helm prints, before any patch."""
        try:
            return helm.template(self.chart, self.target, self.texts, validate=self.validate)
        except HelmError as error:
            message = f"chart {self.chart.name} does not render: {self.told(error).rstrip('.')}."
            raise InputError(f"{message} Mend the chart or its values.") from None

    def told(self, error: InputError) -> str:
        """Why it failed, briefly and without the secrets among its values."""
        secrets = (text for layer in self.layers for text in secrets_in(layer.values, layer.secret))
        return shorten(scrubbed(error.message, secrets), 700, placeholder=" ...")


@dataclass(slots=True)
class _Rendered:
    """What is known about one installation, so that nothing is rendered twice."""

    output: RenderedChart
    reading: Reading
    doubts: Doubts
    rounds: dict[PodField, ProbeRounds]


class HelmSource(ABC):
    """A Helm release. A subclass says which chart it has, and which values."""

    slow = True
    takes_flags = False
    """Whether a pipeline installs it, and may pass values with --set that git does not show."""

    def __init__(self, key: str, place: Place, catalog: Catalog, renderer: Renderer) -> None:
        self.key = key
        self.place = place
        self.catalog = catalog
        self.renderer = renderer
        self._once = Once()
        self._first: RenderedChart | None = None
        self._learned = Learned()
        self._printed: dict[Hashable, str] = {}
        """The first render, if it has unknown kinds, since those may have it read again."""

    @abstractmethod
    def installation(self, tree: Tree) -> Installation: ...

    def read(self, tree: Tree) -> Reading:
        try:
            return self._rendered(tree, self.installation(tree)).reading
        except InputError as error:
            return Reading(problems=tuple(unreadable(error.at(self.place))))

    def slots(self, tree: Tree, wanted: Collection[Ref], field: PodField) -> tuple[Slot, ...]:
        try:
            installation = self.installation(tree)
            rendered = self._rendered(tree, installation)
        except InputError:
            return ()
        rounds = rendered.rounds[field] = rendered.rounds.get(field) or ProbeRounds(
            field,
            installation.chart,
            installation.layers,
            rendered.output,
            self.catalog.entries.delimited_values,
            lambda layer: self._probe(installation, layer),
            lambda name, guess: self._recall(installation, name, list[Candidate], guess),
        )
        return tuple(
            replace(slot, reaches_unseen=bool(rendered.doubts.agents) or binding.elsewhere)
            for binding in rounds.bindings(wanted)
            for slot in slots_for(binding, installation.layers, rounds.values, self.place)
        )

    def schemas(self, tree: Tree, kind: str) -> list[KindSchema]:
        made, helm = self.installation(tree), self.renderer.helm
        recall = partial(cached, self.renderer.facts, self.catalog, kind=list[KindSchema])

        def rendered() -> list[KindSchema]:
            return schemas_of(kind, [self._printed.get(made.inputs) or made.render(helm)])

        packaged = partial(schemas_of, kind, crds_of(made.chart))
        found = recall([kind, made.chart.digest], make=packaged)
        return found or recall([kind, helm.build, *made.inputs], make=rendered)

    def knowing(self, learned: Learned) -> "HelmSource":
        twin = copy(self)
        twin._learned, twin._once, twin._first = learned, Once(), None
        return twin

    def _rendered(self, tree: Tree, installation: Installation) -> _Rendered:
        # The files that hold the layers are in the key, because slots name their lines.
        files = tuple(tree.edits.get(layer.document.file) for layer in installation.layers)
        after = installation.post_render and installation.post_render.key
        key = (installation.target, installation.chart.digest, installation.texts, files, after)
        return self._once(key, partial(self._plain, installation))

    def _plain(self, installation: Installation) -> _Rendered:
        render = partial(self._render, installation, None)
        try:
            output = self._named(self._recall(installation, "render", RenderedChart, render))
            return self._doubted(installation, output, self._reading(installation, output))
        except InputError as error:
            raise self._explained(error, installation) from None

    def _doubted(
        self, installation: Installation, output: RenderedChart, reading: Reading
    ) -> _Rendered:
        """With what its hidden values leave open."""
        chart, layers, target = installation.chart, installation.layers, installation.target
        search = partial(gated_agents, chart, self.catalog)
        gated = cached(self.renderer.facts, self.catalog, [chart.digest], list[GatedAgent], search)
        hidden = HiddenValues(chart, layers, output, gated, self.catalog.entries.delimited_values)
        supplied = self.takes_flags or any(layer.hidden for layer in layers)
        if not hidden.may_matter(supplied=supplied):
            return _Rendered(output, reading, Doubts(), {})
        ask = partial(hidden.doubts, partial(self._probe, installation) if supplied else None)
        question = str([(layer.hidden, layer.read_only, bool(layer.text)) for layer in layers])
        doubts = self._recall(installation, question, Doubts, ask)
        about = Ref("release", target.namespace, target.name, source=self.key)
        found = list(hidden.findings(doubts, about, self.place))
        reading = replace(
            reading,
            workloads=tuple(
                replace(one, list_hidden=str(one.ref) in doubts.lists) for one in reading.workloads
            ),
            lists=tuple(hidden.spared(slot, doubts) for slot in reading.lists),
            unjudged=(*reading.unjudged, *(found or hidden.beyond_pods(about, self.place))),
        )
        return _Rendered(output, reading, doubts, {})

    def _probe(self, installation: Installation, layer: bytes) -> ProbeResult:
        render = partial(self._render, installation, layer)
        result = self._recall(installation, layer, ProbeResult, lambda: ProbeResult.of(render))
        return replace(result, output=result.output and self._named(result.output))

    def _named(self, output: RenderedChart) -> RenderedChart:
        self._first = self._first or output
        return output.named_as_in(self._first)

    def _recall(
        self, installation: Installation, question: object, kind: type[T], answer: Callable[[], T]
    ) -> T:
        """Answers a question about an installation, unless an earlier run has."""
        chart, after = installation.chart, installation.post_render
        # Patches, and the files that a schema refers to, are inputs that no key here covers.
        if (after and not after.idle) or self.renderer.schema_files(chart):
            return answer()
        inputs = [question, self.renderer.helm.build, self.key, self._learned, *installation.inputs]
        return cached(self.renderer.facts, self.catalog, inputs, kind, answer)

    def _render(self, installation: Installation, probe: bytes | None) -> RenderedChart:
        target, texts = installation.target, (*installation.texts, *([probe] if probe else []))
        validate = installation.validate and not probe
        text = (
            not probe and self._printed.get(installation.inputs)
        ) or self.renderer.helm.template(installation.chart, target, texts, validate=validate)
        manifests = manifests_in(text)
        if (after := installation.post_render) and not after.idle:
            made = after.apply(text)
            manifests = (Manifest(o.template, o.kind, json.dumps(o.body), o.document) for o in made)
        delimited = self.catalog.entries.delimited_values
        keys = selector_markers(probe) if probe else written_keys(installation.layers, delimited)
        output = read_output(manifests, self._collector(target), keys)
        if probe:
            return output
        if not self._printed and (output.unknown.present or output.unknown.defined):
            self._printed[installation.inputs] = text
        return with_crds(output, installation.chart)

    def _collector(self, target: Target) -> WorkloadCollector:
        return WorkloadCollector(
            self.key,
            self.catalog,
            target.kube_version,
            target.namespace,
            target.name,
            self._learned,
        )

    def _lists(self, installation: Installation, output: RenderedChart) -> tuple[Slot, ...]:
        chart, layers = installation.chart, installation.layers
        delimited = self.catalog.entries.delimited_values
        if not written_keys(layers, delimited):
            return ()
        facts, key = self.renderer.facts, [chart.digest]
        below = cached(facts, self.catalog, key, dict, lambda: outline(defaults(chart), delimited))
        lists = written_lists(below, layers, output, delimited, partial(may_read, chart))

        def render(alone: Layer) -> RenderedChart | None:
            return self._probe(replace(installation, layers=(alone,)), b"{}").output

        def with_fallback(slot: Slot) -> Slot:
            if not (agents := agents_at_stake(slot, output)):
                return slot
            ask = partial(fallback_of, slot.label, agents, chart, below, layers, delimited, render)
            hides = self._recall(installation, f"fallback of {slot.label}", list[Toleration], ask)
            return replace(slot, hides=tuple(hides))

        return tuple(map(with_fallback, lists))

    def _reading(self, installation: Installation, output: RenderedChart) -> Reading:
        chart, layers = installation.chart, installation.layers
        lists = self._lists(installation, output)
        writable = [Place(layer.document.file) for layer in layers if not layer.read_only]

        def located(workload: Workload) -> Workload:
            holding = [slot for slot in lists if workload.ref in slot.reaches]
            likeliest = max(holding, key=lambda slot: len(slot.entries), default=None)
            template = workload.template or ""
            return replace(
                workload,
                place=likeliest.place if likeliest else (writable or [self.place])[-1],
                template=template_file(chart, template) or template,
            )

        def placed(one: Related) -> Related:
            if not isinstance(one, Malformed) or not one.place:
                return one
            message = f"in what {one.place.file} renders, {one.message}"
            return replace(one, message=message, place=(writable or [self.place])[-1])

        workloads = tuple(map(located, output.workloads))
        return Reading(
            workloads,
            tuple(map(placed, output.related)),
            lists,
            kinds=output.kinds,
            footprint=output.footprint,
            unknown=output.unknown.placed((writable or [self.place])[-1]),
        )

    def _explained(self, error: InputError, installation: Installation) -> InputError:
        said = installation.told(error)
        if not isinstance(error, HelmError):
            return InputError(f"{self.key}: {said}", error.place)
        places = (
            Place(file, int(line))
            for template, line in reversed(_TEMPLATE_LINE.findall(said))
            if (file := template_file(installation.chart, template))
        )
        way_out = "Mend the chart or its values, or set kubeVersion and apiVersions if it asks."
        why = f"not render: {said.rstrip('.')}. {way_out}"
        shared = SharedCause(
            f"These releases of chart {installation.chart.name} do {why}", self.key
        )
        return InputError(f"{self.key} does {why}", next(places, None), shared)


def template_file(chart: Chart, template: str) -> str | None:
    """The file of a local chart that Helm calls `name/templates/x.yaml`."""
    file = join(chart.origin, template.partition("/")[2])
    return file if file in chart.inputs else None
