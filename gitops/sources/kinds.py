"""The table of source kinds. A new deploy tool is a folder beside this file, and a row here."""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Final

from gitops.model.pools import OWN_KINDS

GroupKind = tuple[str, str]
"""An API group, and a kind in it."""

KUSTOMIZATION_FILES: Final = ("kustomization.yaml", "kustomization.yml", "Kustomization")
HELMFILE_RELEASE: Final = ("helmfile.poolsync.dev", "release")
"""A helmfile holds no Kubernetes objects, so its releases are given this group and kind."""
TERRAFORM_RELEASE: Final = ("terraform.poolsync.dev", "helm_release")
EKSCTL_CLUSTER: Final = ("eksctl.io", "ClusterConfig")
_HELMFILE = re.compile(r"(^|/)helmfile(\.d/[^/]+|[^/]*)\.ya?ml(\.gotmpl)?$")
_HELMFILE_TEMPLATE = re.compile(r"(^|/)helmfile(\.d/[^/]+)?\.ya?ml\.gotmpl$")
_KINDS = re.compile(rb"""kind(?<!\wkind)["']?[ \t]*:[ \t]*["']?(\w+)""")


def _is_kustomization(name: str, data: bytes) -> bool:
    """Flux has a kind of that name too. Only a file's own objects count, and not its patches."""
    return posixpath.basename(name) in KUSTOMIZATION_FILES and not re.search(
        rb"(?m)^(?:\xef\xbb\xbf)?apiVersion:.*kustomize\.toolkit\.fluxcd\.io/v", data
    )


def _is_helmfile(name: str, data: bytes) -> bool:
    if _HELMFILE_TEMPLATE.search(name):
        return True
    listing = re.search(rb"(?m)^(\xef\xbb\xbf)?(releases|helmfiles|bases):", data)
    if not listing or re.search(rb"(?m)^kind:|^apiVersion:", data):
        return False
    return bool(_HELMFILE.search(name) or re.search(rb"(?m)^[-\s]+chart:|^helmfiles:", data))


def has_eksctl_addons(_name: str, data: bytes) -> bool:
    return b"eksctl.io/v" in data and re.search(rb"""\baddons["']?[ \t]*:""", data) is not None


@dataclass(frozen=True, slots=True)
class _Row:
    label: str
    tool: str
    """Its `Tool`, by name, so that a fleet of plain manifests imports none."""
    deployers: tuple[GroupKind, ...] = ()
    """The group and kind of each object that holds no pod, and tells the tool what to deploy."""
    mention: bytes | None = None
    """A file is of this kind if it has these bytes and the kind of one of the deployers."""
    claims: Callable[[str, bytes], bool] = lambda _name, _data: False
    """For a row without a mention: whether a file is of this kind, by its name and contents."""
    has_aliases: bool = False
    """Whether its tool has `aliases`, and so must also see the objects before its deployers."""


class SourceKind(Enum):
    """A way in which files deploy workloads. A file is of the first kind that fits it."""

    COMPONENT = _Row(
        "kustomize component",
        "gitops.sources.kustomize.tool:KustomizeTool",
        (("kustomize.config.k8s.io", "Component"),),
        claims=lambda name, data: _is_kustomization(name, data) and "Component" in _kinds(data),
    )
    KUSTOMIZATION = _Row(
        "kustomization",
        "gitops.sources.kustomize.tool:KustomizeTool",
        (("kustomize.config.k8s.io", "Kustomization"),),
        claims=_is_kustomization,
    )
    HELMFILE = _Row(
        "helmfile",
        "gitops.sources.helmfile.tool:HelmfileTool",
        (HELMFILE_RELEASE,),
        claims=_is_helmfile,
    )
    FLUX = _Row(
        "Flux",
        "gitops.sources.flux.tool:FluxTool",
        (
            ("kustomize.toolkit.fluxcd.io", "Kustomization"),
            ("helm.toolkit.fluxcd.io", "HelmRelease"),
            ("fluxcd.controlplane.io", "ResourceSet"),
            ("fluxcd.controlplane.io", "ResourceSetInputProvider"),
            ("fluxcd.controlplane.io", "FluxInstance"),
        ),
        mention=b"fluxcd.",
        has_aliases=True,
    )
    ARGO = _Row(
        "Argo CD",
        "gitops.sources.argo.tool:ArgoTool",
        (("argoproj.io", "Application"), ("argoproj.io", "ApplicationSet")),
        mention=b"argoproj.io/",
        has_aliases=True,
    )
    K3S = _Row(
        "k3s HelmChart",
        "gitops.sources.k3s.tool:K3sTool",
        (("helm.cattle.io", "HelmChart"), ("helm.cattle.io", "HelmChartConfig")),
        mention=b"helm.cattle.io/",
    )
    EKSCTL = _Row(
        "eksctl", "gitops.sources.eks.tool:EksctlTool", (EKSCTL_CLUSTER,), claims=has_eksctl_addons
    )
    TERRAFORM = _Row(
        "Terraform", "gitops.sources.terraform.tool:TerraformTool", (TERRAFORM_RELEASE,)
    )
    MANIFEST = _Row(
        "manifest",
        "gitops.sources.tool:Tool",
        claims=lambda _, data: b"apiVersion" in data and _KINDS.search(data) is not None,
    )


DEPLOYERS: Final = {deployer: kind for kind in SourceKind for deployer in kind.value.deployers}


def kind_of_file(name: str, data: bytes) -> SourceKind | None:
    """Parses nothing, so it suits a scan of a whole repository."""

    def fits(row: _Row) -> bool:
        if row.mention is None:
            return row.claims(name, data)
        return row.mention in data and not _kinds(data).isdisjoint(k for _, k in row.deployers)

    return next((kind for kind in SourceKind if fits(kind.value)), None)


def kind_of_deployer(body: dict[str, Any]) -> SourceKind | None:
    """None for an object that deploys nothing."""
    return DEPLOYERS.get((_group(body), str(body.get("kind"))))


def misspelled(body: dict[str, Any]) -> str | None:
    """The kind that was meant. To pass it over would hide a pool, or all that it deploys."""
    typed = _group(body), unicodedata.normalize("NFKC", body["kind"]).strip(" .").casefold()
    meant = (kind for group, kind in (*DEPLOYERS, *OWN_KINDS) if (group, kind.casefold()) == typed)
    return next((kind for kind in meant if kind != body["kind"]), None)


def _group(body: dict[str, Any]) -> str:
    return str(body.get("apiVersion")).partition("/")[0]


def _kinds(data: bytes) -> set[str]:
    return {kind.decode() for kind in _KINDS.findall(data)}
