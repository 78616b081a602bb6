"""The objects that a ResourceSet makes. An edit of one goes to its template, or to its input."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, product, takewhile
from typing import Any

from gitops.files.tree import Tree
from gitops.model.edits import INSIDE, HeldDocument, KeyPath, dig, placed
from gitops.model.errors import InputError, Place
from gitops.model.slots import Cause, ReadOnly
from gitops.model.taints import as_text
from gitops.sources.context import SourceContext
from gitops.sources.flux.operator.inputs import PROVIDER, combined, providers_of
from gitops.sources.flux.operator.templates import as_template, filled, outlined
from gitops.sources.flux.variables import undecided
from gitops.sources.layout import PLACEHOLDER
from gitops.sources.podspec.workloads import objects_in
from gitops.sources.provenance.builds import (
    RECONCILE,
    Build,
    Contents,
    ResourceIndex,
    ResourceRef,
)
from gitops.sources.provenance.placeholders import GUESS, deciding
from gitops.sources.provenance.resources import NOT_YAML, Origin, Resource
from gitops.yamledit.documents import Unwritten, parse_text

_COPY_FROM = ("metadata", "annotations", "fluxcd.controlplane.io/copyFrom")
_NO_PODS = re.compile(
    "Alert|ClusterRole(Binding)?|ConfigMap|Group|LimitRange|Namespace|NetworkPolicy|Provider"
    "|ResourceQuota|Role(Binding)?|(External)?Secret|Service(Account)?|User|(Git|Helm|OCI)Repository"
)
_KIND = re.compile(r"""\bkind["']?:[ "']*(\w*)""")
_SILENT = re.compile(r"<<-?\s*(?:(?:if|else|end|range|with)\b|/\*|\$\w+\s*:?=)")
_WHOLE_INPUT = re.compile(
    r"<<-?\s*(?:to(?:Yaml|Json)\s+)?inputs((?:\.\w+)+)\s*"
    r"(?:\|\s*(?:to(?:Yaml|Json)|n?indent \d+)\s*)*-?>>"
)
_CONTROL = re.compile(r"<<-?\s*(if|range|with)\b|to(Yaml|Json)")
_COMPUTED = ReadOnly(Cause.TEMPLATED, "A template prints this part, so poolsync does not write it.")
_UNSEEN_INPUTS = ReadOnly(
    Cause.PER_CLUSTER,
    "The template also serves inputs that are not known. Give them under inputProviders.",
)


@dataclass(frozen=True, slots=True)
class _Job:
    at: KeyPath
    """An item of `resources`, or a `resourcesTemplate`."""
    inputs: Resource


class ResourceSet(Build):
    """The objects that one ResourceSet makes."""

    def __init__(self, ref: ResourceRef, context: SourceContext, index: ResourceIndex) -> None:
        super().__init__(str(ref.original), ref.original.place(), ref)
        self._ref, self._context, self._index = ref, context, index.so_far()
        asks = ref.original.get("spec", "inputsFrom")
        known = index.every(PROVIDER) if asks else []
        self._providers = [index.find(one.original.identity, ref.build) or one for one in known]

    def load(self, tree: Tree) -> Contents:
        obj = self._ref.resolve(tree)
        matters = any(_may_run_pods(as_template(obj.get(*at))) for at in _templates(obj))
        try:
            providers = providers_of(obj, self._providers, self._context.config, tree)
            made = self._made(obj, combined(obj, providers))
        except InputError as error:
            if matters:
                raise error if error.place else InputError(f"{obj}: {error.message}") from None
            return Contents([])  # Whatever refers to one of its objects reports that.
        unknown = [provider.unknown for provider in providers if provider.unknown]
        objects = [whole for one in made if (whole := self._with_copy(one, tree))]
        if unknown:
            objects = [one.locked(_UNSEEN_INPUTS) for one in objects]
        return Contents(objects, findings=unknown if matters else ())

    def _made(self, obj: Resource, inputs: Sequence[Resource]) -> list[Resource]:
        if not inputs and not obj.get("spec", "inputsFrom"):
            inputs = [Resource({}, obj.origins)]
        jobs = [_Job(at, one) for at in _templates(obj) for one in inputs]
        printed = self._printed(obj, [(job.at, job.inputs) for job in jobs])
        marked = printed
        if obj.guesses or any(one.marked.body != one.body for one in inputs):
            marked = self._printed(obj.marked, [(job.at, job.inputs.marked) for job in jobs])
        made: dict[object, Resource] = {}
        for job, bodies, guesses in zip(jobs, printed, marked, strict=True):
            _refuse_guess(obj, job, bodies, guesses)
            for body, guess in zip(bodies, guesses, strict=True):
                origins = tuple(_origins(obj, job, body))
                one = Resource(_with_common(obj, body), origins, obj.files | job.inputs.files)
                if dig(body, RECONCILE) != "disabled":
                    one = replace(one, guesses=None if guess == body else _with_common(obj, guess))
                    made.setdefault((one.group, one.identity), one)
        return list(made.values())

    def _printed(
        self, obj: Resource, jobs: Sequence[tuple[KeyPath, Resource]]
    ) -> list[list[dict[str, Any]]]:
        templates = {at: as_template(obj.get(*at)) for at in _templates(obj)}
        texts = filled(self._context.renderer, [(templates[at], i.body) for at, i in jobs])
        return [_bodies(obj, at, text) for (at, _), text in zip(jobs, texts, strict=True)]

    def _with_copy(self, obj: Resource, tree: Tree) -> Resource | None:
        """None for a copy of what git lacks, which is as unknown as the original."""
        namespace, _, name = obj.text(*_COPY_FROM).rpartition("/")
        if not name or obj.kind not in ("ConfigMap", "Secret"):
            return obj
        ref = self._index.find((obj.kind, namespace, name), self)
        if not ref or (source := ref.resolve(tree)).kind != obj.kind:
            return None
        keys = ("data", "stringData")
        copies = (replace(o, mount=(key, *o.mount)) for key in keys for o in source.origins_at(key))
        return Resource(
            obj.body | {key: source.get(key) for key in keys},
            (*obj.origins, *copies),
            obj.files | source.files,
            guesses=source.guesses and obj.body | {key: source.marked.get(key) for key in keys},
        )


def may_lack(ref: ResourceRef) -> bool:
    """Whether it reads objects that a Kustomization may yet bring."""
    return bool(ref.original.get("spec", "inputsFrom")) or _COPY_FROM[-1] in str(ref.original.body)


def outlines(body: dict[str, Any]) -> list[Any]:
    """For `init`: its objects with no more filled in than the plain fields of its own inputs."""
    found: list[Any] = []
    obj = Resource(body, (Origin(Unwritten(Place(""))),))
    with contextlib.suppress(InputError):
        for at, inputs in product(_templates(obj), obj.sequence("spec", "inputs") or [{}]):
            with contextlib.suppress(InputError):
                found += _bodies(obj, at, outlined(as_template(obj.get(*at)), inputs))
    return found


def _may_run_pods(template: str) -> bool:
    """A document that spells out no kind may print objects whole."""
    documents = re.split(r"(?m)^---", _SILENT.sub("", template))
    kinds = (_KIND.findall(one) or [""] * ("<<" in one) for one in documents)
    return not all(_NO_PODS.fullmatch(kind) for some in kinds for kind in some)


def _templates(obj: Resource) -> Iterator[KeyPath]:
    """Of those that make the same object, the first wins."""
    for step in (("spec",), *obj.each("spec", "steps")):
        yield from obj.each(*step, "resources")
        if obj.get(*step, "resourcesTemplate"):
            yield (*step, "resourcesTemplate")


def _bodies(obj: Resource, at: KeyPath, text: str) -> list[dict[str, Any]]:
    try:
        bodies = [body for document in parse_text(text, "") for _, body in objects_in(document)]
    except InputError:
        # The text may be that of a Secret, so it is not quoted.
        message = "with its inputs filled in, this template is not YAML. Check quotes and indents."
        raise InputError(message, obj.place(*at)) from None
    if not bodies and isinstance(at[-1], int):
        raise InputError("this is no object. Give it an apiVersion and a kind.", obj.place(*at))
    return bodies


def _refuse_guess(obj: Resource, job: _Job, bodies: list[Any], marked: list[Any]) -> None:
    """An input may carry a guessed variable to a place where it decides scheduling."""
    same = len(bodies) == len(marked)
    if found := GUESS.search("".join(deciding(marked)) if same else str(job.inputs.marked.body)):
        raise InputError(undecided("what it runs, and where", found[1]), obj.place(*job.at))
    if not same:
        message = "a variable's default decides what it makes. Set that under variables."
        raise InputError(message, obj.place(*job.at))


def _with_common(obj: Resource, body: dict[str, Any]) -> dict[str, Any]:
    for field in ("labels", "annotations"):
        for key, value in obj.mapping("spec", "commonMetadata", field).items():
            body = placed(body, ("metadata", field, key), value)
    return body


def _origins(obj: Resource, job: _Job, body: dict[str, Any]) -> Iterator[Origin]:
    """Those of the template, and then one for each list or mapping that an action printed."""
    if isinstance(job.at[-1], int):
        origins, written = obj.origins_at(*job.at), obj.get(*job.at)
    else:
        origins = [one for one in _documents(obj, job.at) if _may_print(one.value, body)]
        written = origins[0].value if len(origins) == 1 else None
    if not isinstance(written, dict):
        yield Origin(Unwritten(obj.place(*job.at), body), read_only=NOT_YAML)
        return
    yield from origins
    for path, template in _printed_parts(written, body):
        if whole := _WHOLE_INPUT.fullmatch(str(template).strip()):
            given = job.inputs.origins_at(*whole[1].split(".")[1:])
            yield from (replace(one, mount=(*path, *one.mount)) for one in given)
        else:
            place = Resource(written, tuple(origins)).place(*path)
            yield Origin(Unwritten(place, dig(body, path)), mount=path, read_only=_COMPUTED)


def _documents(obj: Resource, at: KeyPath) -> Iterator[Origin]:
    """Those of a `resourcesTemplate`. It has none if its actions keep it from being YAML."""
    text = obj.setter(*at, INSIDE)
    if text.read_only is not NOT_YAML:
        each = (replace(text, path=(*text.path, HeldDocument(index))) for index in count())
        yield from takewhile(lambda one: one.document.has(one.path), each)


def _may_print(written: Any, body: dict[str, Any]) -> bool:
    def fits(*path: str) -> bool:
        pattern = ".*".join(map(re.escape, PLACEHOLDER.split(as_text(dig(written, path)))))
        return bool(re.fullmatch(pattern, as_text(dig(body, path))))

    return fits("kind") and fits("metadata", "name") and fits("metadata", "namespace")


def _printed_parts(written: Any, made: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Where an object has another shape than its template, with what the template has there."""
    if isinstance(written, dict) and isinstance(made, dict) and written.keys() == made.keys():
        for key in written:
            yield from _printed_parts(written[key], made[key], (*path, key))
    elif isinstance(written, list) and isinstance(made, list) and len(written) == len(made):
        for index, pair in enumerate(zip(written, made, strict=True)):
            yield from _printed_parts(*pair, (*path, index))
    elif isinstance(written, dict | list) or isinstance(made, dict | list):
        yield path, written
    elif isinstance(written, str) and "<<" in written:
        # A string may hold YAML too, as a patch does. It keeps its shape while its lines stay.
        reshaped = written.count("\n") != str(made).count("\n") or _CONTROL.search(written)
        if made is None or reshaped:
            yield path, None if "\n" in written or made is not None else written
