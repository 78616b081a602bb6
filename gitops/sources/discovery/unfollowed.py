"""The kinds that are known to deploy things, and that poolsync does not follow."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from gitops.model.findings import Acceptance, Finding
from gitops.model.wording import listed
from gitops.sources.provenance.resources import Resource
from gitops.sources.provenance.rules import by_kind, ignorable

_WORKLOAD = re.compile(r"kind\W+(DaemonSet|Deployment(Config)?|StatefulSet|(Cron)?Job|Pod)\b")
_DEPLOYER = re.compile(r"kind\W+(Application(Set)?|Helm(Release|Chart)|Kustomization|NodePool)\b")


def _carries_pods(text: str) -> bool:
    """Most of these wrap a Secret, a role or a setting."""
    return bool(_DEPLOYER.search(text) or ("containers" in text and _WORKLOAD.search(text)))


class _Row(NamedTuple):
    tool: str
    group: str
    kinds: tuple[str, ...]
    applies: Callable[[str], bool] = lambda _: True
    """Is given the text of an object, without its own kind."""


_ROWS: Final = (
    _Row("Carvel", "kappctrl.k14s.io", ("App",)),
    _Row("Carvel", "packaging.carvel.dev", ("PackageInstall",)),
    _Row("Cluster API", "addons.cluster.x-k8s.io", ("ClusterResourceSet", "HelmChartProxy")),
    _Row("Config Sync", "configsync.gke.io", ("RootSync", "RepoSync")),
    _Row("Crossplane", "helm.crossplane.io", ("Release",)),
    _Row("Crossplane", "helm.m.crossplane.io", ("Release",)),
    _Row("Crossplane", "kubernetes.crossplane.io", ("Object",), _carries_pods),
    _Row("Crossplane", "kubernetes.m.crossplane.io", ("Object",), _carries_pods),
    _Row("Fleet", "fleet.cattle.io", ("GitRepo", "Bundle", "HelmOp")),
    _Row("Flux v1", "helm.fluxcd.io", ("HelmRelease",)),
    _Row("Giant Swarm", "application.giantswarm.io", ("App",)),
    _Row("k0s", "helm.k0sproject.io", ("Chart",)),
    _Row("k0s", "k0s.k0sproject.io", ("ClusterConfig",), lambda text: "chartname" in text),
    _Row("Kluctl", "gitops.kluctl.io", ("KluctlDeployment",)),
    _Row("kro", "kro.run", ("ResourceGraphDefinition",), _carries_pods),
    _Row("KubeVela", "core.oam.dev", ("Application",)),
    _Row("Open Cluster Management", "apps.open-cluster-management.io", ("Subscription",)),
    _Row(
        "Open Cluster Management",
        "policy.open-cluster-management.io",
        ("Policy", "ConfigurationPolicy"),
        _carries_pods,
    ),
    _Row(
        "Open Cluster Management",
        "work.open-cluster-management.io",
        ("ManifestWork", "ManifestWorkReplicaSet"),
        _carries_pods,
    ),
    _Row("OpenShift", "template.openshift.io", ("Template",), _carries_pods),
    _Row("Rancher", "management.cattle.io", ("ManagedChart",)),
    _Row("Sveltos", "config.projectsveltos.io", ("ClusterProfile", "Profile")),
    _Row("tofu-controller", "infra.contrib.fluxcd.io", ("Terraform",)),
)
UNFOLLOWED: Final = {(row.group, kind): row for row in _ROWS for kind in row.kinds}


def unfollowed(objects: Iterable[Resource], accept: Sequence[Acceptance]) -> Iterator[Finding]:
    """One finding for each kind. The objects must be of the table's kinds."""
    carrying = (
        o for o in objects if UNFOLLOWED[o.group, o.kind].applies(str(o.body | {"kind": ""}))
    )
    for those in by_kind(carrying, accept):
        first, names = those[0], list(dict.fromkeys(obj.name for obj in those))
        tool = UNFOLLOWED[first.group, first.kind].tool
        yield ignorable(
            those,
            f"poolsync does not follow the {first.kind} of {tool}, so what {listed(names)} "
            f"{'deploy' if names[1:] else 'deploys'} was not judged. If that runs in this "
            f"cluster, list it under manifests or releases. Then add this to poolsync.yaml.",
        )
