"""What GKE does to a pod that selects a ComputeClass, or whose namespace has a default one."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from gitops.model.needs.pod import Mutation
from gitops.model.needs.related import Namespace
from gitops.model.placement import Pod
from gitops.model.pools import COMPUTE_CLASS_LABEL
from gitops.model.selectors import Requirement
from gitops.model.taints import EQUAL, Toleration

_DEFAULT_LABELS = (
    "cloud.google.com/default-compute-class",
    "cloud.google.com/default-compute-class-non-daemonset",
)


def in_compute_class(pod: Pod, namespaces: Iterable[Namespace], known: Collection[str]) -> Pod:
    """`known` are the classes that some pool has.

    A DaemonSet's nodes are chosen from its template, before GKE has seen a pod.
    """
    if pod.workload.daemon:
        return pod
    terms = (pod.selector.required, *(pod.selector.terms or ()))
    own = [one for term in terms for one in term if one.key == COMPUTE_CLASS_LABEL]
    defaults = [v for space in namespaces for key, v in space.labels if key in _DEFAULT_LABELS]
    added = () if own else tuple(Requirement(COMPUTE_CLASS_LABEL, "In", (v,)) for v in defaults[:1])
    chosen = (name for one in (*own, *added) if one.operator == "In" for name in one.values)
    if not (names := [name for name in chosen if name in known]):
        return pod
    entries = tuple(
        Toleration(key=COMPUTE_CLASS_LABEL, operator=EQUAL, value=name, effect="NoSchedule")
        for name in names
    )
    mutations = (
        Mutation(
            f"{one.by} with GKE" if one.by else "GKE",
            (*one.selector, *added),
            (*one.tolerations, *entries),
            one.sure,
        )
        for one in pod.mutations or (Mutation(),)
    )
    return replace(pod, mutations=tuple(mutations))
