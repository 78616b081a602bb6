"""Gives a pod all that the other objects of its cluster mean for it."""

from dataclasses import replace

from gitops.catalog.catalog import Catalog
from gitops.derive.needs.claims import Claims
from gitops.derive.needs.compute_classes import in_compute_class
from gitops.derive.needs.kueue import queued
from gitops.derive.needs.namespaces import in_namespace
from gitops.derive.needs.sizes import NodeSizes
from gitops.model.needs.pod import Need
from gitops.model.needs.related import GpuSharing, Namespace, RelatedIndex
from gitops.model.placement import Pod, PoolIndex
from gitops.model.pools import COMPUTE_CLASS_LABEL

_UNTIED = Need.unresolved("has a required pod affinity", "which was not followed")


class NeedResolver:
    """Resolves the claims, the queue, the size and the namespace of each pod of one cluster."""

    def __init__(self, related: RelatedIndex, index: PoolIndex, catalog: Catalog) -> None:
        self._related, self._index = related, index
        self._claims = Claims(related, index, catalog)
        labelled = (pool.labels.get(COMPUTE_CLASS_LABEL) for pool in index.pools.values())
        self._classes = set(filter(None, labelled))
        self._sizes = NodeSizes(related.every(GpuSharing), index, catalog)

    def resolved(self, pod: Pod) -> Pod:
        workload = pod.workload
        in_queue, mutations = queued(workload, self._related, self._index)
        ties = workload.ties
        if ties is None:
            ties = (_UNTIED,) if workload.pod_affinity and not workload.daemon else ()
        if needs := (*self._claims.needs(workload), *ties, *in_queue, *self._sizes.needs(pod)):
            pod = replace(pod, needs=needs, mutations=mutations)
        namespaces = self._related.find(Namespace, workload.ref.namespace or "default")
        if self._classes:
            pod = in_compute_class(pod, namespaces, self._classes)
        return in_namespace(pod, namespaces) if namespaces else pod
