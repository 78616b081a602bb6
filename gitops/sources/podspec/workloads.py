"""Finds the workloads in Kubernetes objects, whether they were written by hand or rendered."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Final

from gitops.catalog.catalog import Catalog
from gitops.catalog.unknown import Adoption, Learned
from gitops.model.edits import INSIDE, KeyPath, dig, dotted
from gitops.model.errors import InputError
from gitops.model.needs.related import Related
from gitops.model.selectors import OS_LABEL, Selector
from gitops.model.slots import Encoding, PodField, ReadOnly, Slot
from gitops.model.taints import as_text
from gitops.model.validity import refusal
from gitops.model.workloads import Ref, Role, Workload
from gitops.sources.kinds import kind_of_deployer, misspelled
from gitops.sources.podspec import requests, scheduling
from gitops.sources.podspec.fields import ObjectFields
from gitops.sources.podspec.needs import with_needs
from gitops.sources.podspec.operands import operands
from gitops.sources.podspec.related import read_related
from gitops.sources.podspec.roles import names_daemon_set
from gitops.sources.podspec.selector_fields import (
    SelectorFields,
    entries_in,
    marked_values,
    other_affinity,
)
from gitops.sources.podspec.services import labels_in
from gitops.sources.podspec.sharing import read_sharing
from gitops.sources.podspec.unknown import adopted, api_kind, is_plain, pod_templates
from gitops.yamledit.documents import Document

_TEMPLATE = ("spec", "template", "spec")
_POD_AT: dict[str, KeyPath] = {
    "Pod": ("spec",),
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
    **dict.fromkeys(("DaemonSet", "Deployment", "Job", "ReplicationController"), _TEMPLATE),
}
HOOKS: Final = ("helm.sh/hook", "argocd.argoproj.io/hook")
_NO_SELECTORS = SelectorFields()
_CORE_GROUPS = ("", "apps", "batch", "extensions")


@dataclass(frozen=True, slots=True)
class WorkloadSite:
    """A workload, and where in its document its list is or would be."""

    workload: Workload
    document: Document
    path: KeyPath
    encoding: Encoding = Encoding.LIST
    entries: tuple[Any, ...] = ()
    selectors: SelectorFields = _NO_SELECTORS
    field: PodField = PodField.TOLERATIONS

    @property
    def label(self) -> str:
        return str(self.field.outer(self.path)[-1]) if self.path else ""

    def of(self, field: PodField) -> "WorkloadSite | None":
        """The same for another field, if its object has a place for that."""
        if field is self.field:
            return self
        if not (path := self.selectors.path(self.document, field)):
            return None
        entries = tuple(entries_in(self.document.get(path), field))
        return replace(self, path=path, encoding=Encoding.LIST, entries=entries, field=field)

    def slot(self, read_only: ReadOnly | None, *, written: bool = True) -> Slot:
        """Its list, if its document is a file of the tree."""
        inner = (*self.path, INSIDE) if self.encoding is Encoding.YAML else self.path
        slot = Slot(
            address=self.document.address(self.path),
            place=self.document.place(self.path),
            label=self.label,
            reaches=frozenset([self.workload.ref]),
            entries=self.entries,
            written=written,
            encoding=self.encoding,
            read_only=read_only,
            field=self.field,
        )
        if not (written and self.entries):
            return slot
        if self.field is PodField.TOLERATIONS:
            marks = self.document.marked(inner)
            return replace(slot, marked=marks) if marks else slot
        marked = marked_values(self.document, self.path, self.field, self.entries)
        return replace(slot, marked_values=marked)


@dataclass(slots=True)
class WorkloadCollector:
    """The workloads and related objects of one source, collected document by document."""

    source: str
    catalog: Catalog
    kube_version: str | None = None
    namespace: str = ""
    """For the objects that name none."""
    release: str | None = None
    learned: Learned = field(default_factory=Learned)
    sites: list[WorkloadSite] = field(default_factory=list)
    related: list[Related] = field(default_factory=list)
    _seen: Counter[Ref] = field(default_factory=Counter)

    def add(self, document: Document) -> list[WorkloadSite]:
        """Gives the workloads that this document brought."""
        known = len(self.sites)
        for path, body in objects_in(document):
            kind = body["kind"]
            if meant := misspelled(body):
                message = f'kind "{kind}" is not valid. Did you mean {meant}?'
                raise InputError(message, document.place((*path, "kind")))
            if is_test(body):
                continue
            fields = ObjectFields(self.ref(body), document, path)
            if sharing := read_sharing(fields):
                self.related.append(sharing)
            if related := read_related(api_kind(body).group, fields):
                self.related.append(related)
            elif not kind_of_deployer(body):
                for site in self._sites(document, path, body):
                    pod = site.path[len(path) : -1]
                    workload = with_needs(site.workload, fields, pod)
                    workload = requests.with_amounts(workload, fields, pod)
                    changed = workload is not site.workload
                    self.sites.append(replace(site, workload=workload) if changed else site)
            self.related += dict.fromkeys(fields.malformed)
        return self.sites[known:]

    def ref(self, body: dict[str, Any]) -> Ref:
        name = _metadata(body, "name") or _metadata(body, "generateName")
        namespace = _metadata(body, "namespace") or self.namespace
        return Ref(body["kind"], namespace, name, source=self.source)

    def _sites(
        self, document: Document, at: KeyPath, body: dict[str, Any]
    ) -> Iterator[WorkloadSite]:
        kind, api_version = body["kind"], as_text(body.get("apiVersion"))
        ref = self.ref(body)
        if operator := self.catalog.operator(api_version, kind, ref.name):
            for workload, path, encoding, selectors in operands(operator, ref, document, at):
                yield self._site(workload, body, document, path, encoding, selectors)
            return
        if adoption := self.learned.adoption(api_kind(body), ref):
            workload, path = self._adopted(adoption, document, at)
            yield self._site(workload, body, document, path, adoption.encoding)
            return
        paths = _pod_paths(document, at)
        for path in paths:
            spec = document.get((*at, *path))
            if not isinstance(spec, dict):
                message = f"{ref} has no {dotted(path)}. If it is a patch, list its kustomization."
                raise InputError(message, document.place((*at, *path)))
            daemon = names_daemon_set(kind, path)
            part = replace(ref, component=dotted(path[1:-2])) if len(paths) > 1 else ref
            workload = _pod(part, daemon, document, (*at, *path), self.catalog)
            list_at, selectors = (*at, *path, "tolerations"), SelectorFields.of_pod((*at, *path))
            operated = api_kind(body).group not in _CORE_GROUPS and not _has_images(spec)
            yield self._site(
                workload, body, document, list_at, Encoding.LIST, selectors, operated=operated
            )

    def _adopted(
        self, adoption: Adoption, document: Document, at: KeyPath
    ) -> tuple[Workload, KeyPath]:
        workload, path = adopted(adoption, document, at)
        if adoption.path[:-1] in pod_templates(document.get(at)):
            pod = _pod(workload.ref, workload.daemon, document, path[:-1], self.catalog)
            workload = replace(pod, traits=workload.traits) if adoption.run_on else pod
        return workload, path

    def _site(
        self,
        workload: Workload,
        body: dict[str, Any],
        document: Document,
        path: KeyPath,
        encoding: Encoding,
        selectors: SelectorFields = _NO_SELECTORS,
        *,
        operated: bool = True,
    ) -> WorkloadSite:
        scheduling.refuse_unresolved(document, path)
        entries = scheduling.entries_at(document, path, encoding)
        refusals = self._refusals(entries, encoding)
        entries = entries if isinstance(entries, list) else []
        ordinal = self._seen[workload.ref]
        self._seen[workload.ref] += 1
        stated, holder = selectors.as_pod(document), document.get(path[:-1])
        unset = (name for name in ("nodeSelector", "affinity") if name not in stated)
        workload = replace(
            workload,
            ref=replace(workload.ref, ordinal=ordinal) if ordinal else workload.ref,
            declared=encoding.read(entries),
            states_list=isinstance(holder, dict) and path[-1] in holder,
            refusals=refusals,
            other_affinity=other_affinity(stated),
            left_to_operator=tuple(unset) if operated else (),
            release=self.release,
            place=document.place(path),
        )
        if _hooks(body):
            traits = replace(workload.traits, run_on=None)
            workload = replace(workload, role=Role.SERVICE, hook=True, traits=traits)
        return WorkloadSite(workload, document, path, encoding, tuple(entries), selectors)

    def _refusals(self, entries: Any, encoding: Encoding) -> tuple[str, ...]:
        if not isinstance(entries, list):
            return ("They must be a list.",)
        if encoding is Encoding.DELIMITED:
            entries = [entry.manifest() for entry in encoding.read(entries)]
        # Gt and Lt came after 1.34, so they are refused only where the version says so.
        minor = int(self.kube_version.split(".")[1]) if self.kube_version else None
        reasons = (refusal(entry, comparisons=minor is None or minor > 34) for entry in entries)
        return tuple(f"Entry {n}: {reason}" for n, reason in enumerate(reasons, 1) if reason)


def objects_in(document: Document, at: KeyPath = ()) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """The Kubernetes objects of a document, also those in a `List` or a JSON array."""
    body = document.get(at)
    if isinstance(body, list):
        for index in range(len(body)):
            yield from objects_in(document, (*at, index))
    elif isinstance(body, dict) and isinstance(body.get("kind"), str):
        if body["kind"].endswith("List") and isinstance(body.get("items"), list):
            yield from objects_in(document, (*at, "items"))
        elif "apiVersion" in body or "metadata" in body:
            yield at, body


def _metadata(body: dict[str, Any], *keys: str) -> str:
    return as_text(dig(body, ("metadata", *keys)))


def _hooks(body: dict[str, Any]) -> list[str]:
    events = next(filter(None, (_metadata(body, "annotations", key) for key in HOOKS)), "")
    return [event.strip() for event in events.split(",") if event.strip()]


def is_test(body: dict[str, Any]) -> bool:
    hooks = _hooks(body)
    return bool(hooks) and all(event.startswith("test") for event in hooks)


def _pod_paths(document: Document, at: KeyPath) -> list[KeyPath]:
    of = api_kind(document.get(at))
    if of.group in _CORE_GROUPS and of.kind in _POD_AT:
        return [_POD_AT[of.kind]]
    return [path for path in pod_templates(document.get(at)) if is_plain(document, at, path)]


def _has_images(spec: dict[str, Any]) -> bool:
    """Such a template is a whole pod, as a Rollout's is. An operator completes any other."""
    return any(one.get("image") for one in scheduling.containers(spec, "containers"))


def _pod(ref: Ref, daemon: bool, document: Document, at: KeyPath, catalog: Catalog) -> Workload:
    spec = document.get(at)
    role = Role.AGENT if daemon else Role.SERVICE
    # Only Windows can run a host process.
    host_process = dig(spec, ("securityContext", "windowsOptions", "hostProcess")) is True
    system = document.get((*at, "os", "name")) or ("windows" if host_process else None)
    pinned = {
        scheduling.NODE_NAME: spec.get("nodeName"),
        # Only the kubelet reads it, so a DaemonSet's pods are still sent to Windows nodes.
        OS_LABEL: None if daemon and system == "linux" else system,
    }
    required = (
        *scheduling.node_selector(document, (*at, "nodeSelector")),
        *scheduling.selecting({key: value for key, value in pinned.items() if value}),
    )
    terms = scheduling.node_affinity(document, (*at, "affinity", "nodeAffinity"))
    images = [as_text(c.get("image")) for c in scheduling.containers(spec, "containers")]
    return Workload(
        ref=ref,
        role=role,
        selector=Selector(required, terms),
        resources=scheduling.extended_resources(spec),
        requests=requests.requests(spec),
        overhead=requests.overhead(spec.get("overhead")),
        replicas=requests.replicas(ref.kind, document, at),
        daemon=daemon,
        labels=labels_in(document.get((*at[:-1], "metadata", "labels"))),
        host_network=spec.get("hostNetwork") is True,
        runtime_class=as_text(spec.get("runtimeClassName")) or None,
        traits=catalog.traits(role, ref.name, images),
    )
