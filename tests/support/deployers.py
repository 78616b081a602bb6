"""Builders for Flux, Argo CD and kustomize objects, and a fleet that needs one toleration."""

import subprocess

import yaml

from tests.support.builders import exists, gpu_pool, pool, template

URL = "https://git.example.com/fleet.git"
GPU = exists("nvidia.com/gpu", "NoSchedule")
EDGE = exists("edge")
HARD_CODED = template(pod="tolerations: [{key: edge, operator: Exists}]")


def checkout(fleet, *manifests):
    """A git repository with a GPU pool, and a chart whose agent misses it."""
    for command in (["init", "-q"], ["remote", "add", "origin", "git@git.example.com:fleet"]):
        subprocess.run(["git", *command], cwd=fleet.root, check=True)
    fleet.pools(pool(), gpu_pool()).chart(template())
    return fleet.configure(manifests=list(manifests or ["manifests/"]))


def thing(api_version, kind, name, namespace="system", **fields):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def config_map(name, namespace="system", **data):
    return thing("v1", "ConfigMap", name, namespace, data=data)


def flux_source(kind, name, **spec):
    return thing("source.toolkit.fluxcd.io/v1", kind, name, spec=spec)


OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def helm_release(name="app", chart="./charts/app", source=OWN, **spec):
    usual = {} if "chartRef" in spec else {"chart": {"spec": {"chart": chart, "sourceRef": source}}}
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=usual | spec)


def flux_kustomization(name, path, source=OWN, **spec):
    spec = {"path": path, "sourceRef": source, **spec}
    return thing("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec)


def application(name="app", *, sources=None, to="in-cluster", **source):
    spec = {"destination": {"name": to, "namespace": "system"}}
    usual = {"repoURL": URL} | ({} if "chart" in source else {"path": "charts/app"})
    spec |= {"sources": sources} if sources else {"source": usual | source}
    return thing("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)


def application_set(generators, app, **spec):
    made = {"metadata": {"name": app["metadata"]["name"]}, "spec": app["spec"]}
    spec = {"generators": generators, "template": made, **spec}
    return thing("argoproj.io/v1alpha1", "ApplicationSet", "agents", "argocd", spec=spec)


def pod_patch(name="agent", kind="DaemonSet", **pod):
    return thing("apps/v1", kind, name, spec={"template": {"spec": pod}})


def kustomized(fleet, folder, *flags):
    """Each workload's list, by a plain `kustomize build`."""
    command = ["kustomize", "build", folder, *flags]
    done = subprocess.run(command, cwd=fleet.root, capture_output=True, text=True, check=True)
    pods = (d for d in yaml.safe_load_all(done.stdout) if "template" in d.get("spec", {}))
    return {d["metadata"]["name"]: d["spec"]["template"]["spec"].get("tolerations") for d in pods}


def edited(fleet, *flags):
    """Syncs, and names the files that changed."""
    return [edit["file"] for edit in fleet.sync(*flags)["edits"]]


def complaint(fleet, *flags):
    """The one thing that is unreadable, with its place."""
    result = fleet.run("check", "-o", "json", *flags)
    (found,) = [f for f in result.json["findings"] if f["code"] == "unreadable"]
    assert result.code == 2
    return f"{found['file']}:{found['line']}: {found['message']}"
