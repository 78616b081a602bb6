import pytest

from gitops.live.objects import read_workload
from tests.support.builders import affinity, daemonset, exists
from tests.support.snapshots import marked

HELM = {"meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": "system"}
FLUX = {"helm.toolkit.fluxcd.io/name": "app", "helm.toolkit.fluxcd.io/namespace": "flux"}
TRACKING = "argocd.argoproj.io/tracking-id"
REFERENCE = {"apiVersion": "example.com/v1", "kind": "Thing", "name": "one"}


@pytest.mark.parametrize(
    ("metadata", "owner"),
    [
        ({"managedFields": [{"manager": "kubectl-client-side-apply"}]}, "nobody"),
        ({"annotations": HELM}, "Helm release system/app"),
        ({"annotations": HELM, "labels": FLUX}, "Flux HelmRelease flux/app"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}, "Flux Kustomization apps"),
        ({"annotations": {TRACKING: "a:apps/DaemonSet:system/agent"}}, "Argo CD Application a"),
        ({"annotations": {TRACKING: "a:example.com/Thing:system/one"}}, "nobody"),
        ({"annotations": HELM, "managedFields": [{"manager": "argocd-controller"}]}, "Argo CD"),
        ({"annotations": HELM, "managedFields": [{"manager": "eks"}]}, "an EKS add-on"),
        ({"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"} | FLUX}, "the add-on manager"),
        ({"labels": {"addonmanager.kubernetes.io/mode": "EnsureExists"}}, "nobody"),
        ({"ownerReferences": [REFERENCE]}, "nobody"),
        (
            {"ownerReferences": [REFERENCE | {"controller": True}], "labels": FLUX},
            "the operator of Thing one",
        ),
    ],
)
def test_the_owner_is_the_first_whose_mark_it_has(metadata, owner):
    assert str(read_workload(marked(daemonset(), **metadata)).owner) == owner


def test_a_rollouts_progress_is_no_change():
    rolling = marked(daemonset(), resourceVersion="9") | {"status": {"currentNumberScheduled": 4}}
    assert read_workload(rolling) == read_workload(daemonset())
    assert read_workload(rolling) != read_workload(daemonset(tolerations=[exists()]))


def test_an_object_that_cannot_be_read_says_so_and_raises_nothing():
    live = read_workload(daemonset(affinity=affinity([("zone", "In", "${ZONE}")])))
    assert "${ZONE}" in live.problem
    assert not live.judged
