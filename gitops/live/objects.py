"""Reduces objects from the API server, one at a time, to what a plan needs of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gitops.catalog.catalog import Catalog, built_in
from gitops.model.edits import dig
from gitops.model.errors import InputError, Place
from gitops.model.live import (
    DAEMON_SET,
    FIELD_MANAGER,
    LIVE,
    OPT_OUT,
    LiveWorkload,
    PatchRecord,
    RolloutProgress,
)
from gitops.model.needs.related import WHITELIST, Namespace
from gitops.model.owners import ControllerRef, Owner, OwnerKind
from gitops.model.workloads import Ref, Role, RuntimeClass, Traits, Workload
from gitops.sources.podspec.needs import QUEUE_LABEL
from gitops.sources.podspec.services import labels_in
from gitops.sources.podspec.workloads import HOOKS, WorkloadCollector
from gitops.yamledit.documents import Unwritten

Raw = Mapping[str, Any]

_RELEASE = "meta.helm.sh/release-name"
_FLUX = {"helm.toolkit.fluxcd.io": "HelmRelease", "kustomize.toolkit.fluxcd.io": "Kustomization"}
_SERVICE_LB = "svccontroller.k3s.cattle.io"
_SCHEDULING = ("tolerations", "nodeSelector", "nodeName", "os", "hostNetwork", "runtimeClassName")


def read_workload(raw: Raw, kind: str = DAEMON_SET) -> LiveWorkload:
    """A DaemonSet, Deployment or StatefulSet. The items of a list do not say which they are."""
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
    annotations, pod = metadata.get("annotations") or {}, spec["template"]["spec"]
    ref = Ref(kind, metadata["namespace"], metadata["name"], source=LIVE)
    try:
        (workload,), problem = _workloads(_scheduling_part(ref, pod), built_in()), None
    except InputError as error:
        role = Role.AGENT if kind == DAEMON_SET else Role.SERVICE
        workload, problem = Workload(ref, role), error.message
    hook = any(key in annotations for key in HOOKS)
    labels = labels_in(dig(spec, ("template", "metadata", "labels")))
    workload = replace(workload, labels=labels, queue=dig(metadata, ("labels", QUEUE_LABEL)) or "")
    return LiveWorkload(
        workload=replace(workload, traits=Traits(), release=annotations.get(_RELEASE), hook=hook),
        uid=metadata.get("uid", ""),
        images=tuple(container.get("image", "") for container in pod["containers"]),
        owner=owner_of(metadata, kind),
        rolls=(spec.get("updateStrategy") or {}).get("type") != "OnDelete",
        leaving="deletionTimestamp" in metadata,
        opted_out=annotations.get(OPT_OUT, "false") != "false",
        record=PatchRecord.read(annotations),
        claimed=FIELD_MANAGER in _managers(metadata),
        problem=problem,
        pods=status.get("currentNumberScheduled" if kind == DAEMON_SET else "replicas", 0),
        progress=RolloutProgress(
            generation=metadata.get("generation", 0),
            observed=status.get("observedGeneration", 0),
            desired=status.get("desiredNumberScheduled", 0),
            updated=status.get("updatedNumberScheduled", 0),
            available=status.get("numberAvailable", 0),
        ),
    )


def read_pod(raw: Raw, ref: Ref) -> Workload | None:
    """As the workload `ref` that made it, before it was given a node. None if it cannot be read."""
    unbound = {key: value for key, value in raw["spec"].items() if key != "nodeName"}
    try:
        part = _scheduling_part(replace(ref, kind="Deployment"), unbound)
        queue = dig(raw, ("metadata", "labels", QUEUE_LABEL)) or ""
        return replace(_workloads(part, built_in())[0], ref=ref, queue=queue)
    except InputError:
        return None


def read_resource(raw: Raw, catalog: Catalog) -> tuple[Workload, ...]:
    """The lists of an operator's resource. None, if it cannot be read."""
    metadata = {key: raw["metadata"].get(key) for key in ("name", "namespace")}
    try:
        return _workloads({**raw, "metadata": metadata, "status": None}, catalog)
    except InputError:
        return ()


def read_runtime_class(raw: Raw) -> RuntimeClass:
    metadata = {"name": raw["metadata"]["name"]}
    body = {"kind": "RuntimeClass", "metadata": metadata}
    body |= {key: raw[key] for key in ("scheduling", "overhead") if key in raw}
    return next(one for one in _objects(body, built_in()).related if isinstance(one, RuntimeClass))


def read_whitelist(raw: Raw) -> Namespace | None:
    """A Namespace with nothing but its toleration whitelist, if it has one."""
    if not (text := dig(raw, ("metadata", "annotations", WHITELIST))):
        return None
    metadata = {"name": raw["metadata"]["name"], "annotations": {WHITELIST: text}}
    body = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    return next(one for one in _objects(body, built_in()).related if isinstance(one, Namespace))


def owner_of(metadata: Raw, kind: str) -> Owner:
    """Marks stack: Flux installs with Helm, and operators copy labels. So the order matters."""
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    managers = _managers(metadata)
    if kind == DAEMON_SET and metadata["name"].startswith("svclb-"):
        namespace, name = (labels.get(f"{_SERVICE_LB}/svc{key}") for key in ("namespace", "name"))
        service = f"Service {_within(namespace, name)}" if name else "its Service"
        return Owner(OwnerKind.SERVICE_LB, service)
    for reference in metadata.get("ownerReferences") or ():
        if reference.get("controller"):
            by = ControllerRef(reference["apiVersion"], reference["kind"], reference["name"])
            return Owner(OwnerKind.OPERATOR, f"{by.kind} {by.name}", by)
    if labels.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        return Owner(OwnerKind.ADDON_MANAGER)
    if "eks" in managers:
        return Owner(OwnerKind.EKS_ADDON)
    for group, applier in _FLUX.items():
        if name := labels.get(f"{group}/name"):
            where = _within(labels.get(f"{group}/namespace"), name)
            return Owner(OwnerKind.FLUX, f"{applier} {where}")
    application, _, tracked = annotations.get("argocd.argoproj.io/tracking-id", "").partition(":")
    if tracked == f"apps/{kind}:{metadata['namespace']}/{metadata['name']}":
        return Owner(OwnerKind.ARGO_CD, f"Application {application}")
    if "argocd-controller" in managers:
        return Owner(OwnerKind.ARGO_CD)
    if release := annotations.get(_RELEASE):
        namespace = annotations.get("meta.helm.sh/release-namespace")
        provider = any(str(manager).startswith("terraform-provider-helm") for manager in managers)
        return Owner(OwnerKind.HELM, _within(namespace, release), by_terraform=provider)
    # The provider's typed resources have the one name, and kubernetes_manifest has the other.
    return Owner(OwnerKind.TERRAFORM) if managers & {"HashiCorp", "Terraform"} else Owner()


def _within(namespace: str | None, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def _managers(metadata: Raw) -> set[str]:
    return {entry.get("manager") for entry in metadata.get("managedFields") or ()}


def _scheduling_part(ref: Ref, pod: Raw) -> Raw:
    """A hundredth of the object, and without the secrets that its environment may hold."""
    kept = {
        key: pod[key]
        for key in (*_SCHEDULING, "resources", "overhead", "resourceClaims")
        if key in pod
    }
    kept["affinity"] = {key: dig(pod, ("affinity", key)) for key in ("nodeAffinity", "podAffinity")}
    for key in ("containers", "initContainers"):
        kept[key] = [
            {field: container.get(field) for field in ("resources", "restartPolicy")}
            for container in pod.get(key, ())
        ]
    return {
        "apiVersion": "apps/v1",
        "kind": ref.kind,
        "metadata": {"namespace": ref.namespace, "name": ref.name},
        "spec": {"template": {"spec": kept}},
    }


def _workloads(body: Raw, catalog: Catalog) -> tuple[Workload, ...]:
    # The server accepted the list, whatever we would have predicted.
    sites = _objects(body, catalog).sites
    return tuple(replace(site.workload, place=None, refusals=()) for site in sites)


def _objects(body: Raw, catalog: Catalog) -> WorkloadCollector:
    objects = WorkloadCollector(LIVE, catalog)
    objects.add(Unwritten(Place(LIVE), body))
    return objects
