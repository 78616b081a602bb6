"""The live step on objects that no server holds, for the rules that need none."""

from gitops.catalog.catalog import built_in
from gitops.files.root import open_tree
from gitops.live.assignment import read_node
from gitops.live.objects import read_resource, read_workload
from gitops.live.snapshot import Snapshot
from gitops.live.step import LiveStep, live_cluster
from gitops.model.owners import PatchMode
from gitops.model.taints import Taint
from tests.support.stage import POOL_LABEL

BUILT_IN = ("DaemonSet", "Deployment", "StatefulSet")


def node(name, pool=None, *taints, labels=None):
    named = {"kubernetes.io/os": "linux"} | ({POOL_LABEL: pool} if pool else {})
    spelled = [
        {"key": t.key, "value": t.value, "effect": t.effect} for t in map(Taint.parse, taints)
    ]
    metadata = {"name": name, "labels": named | (labels or {})}
    return {"kind": "Node", "metadata": metadata, "spec": {"taints": spelled}}


def marked(obj, **metadata):
    return obj | {"metadata": obj["metadata"] | metadata}


def made_from(resource, obj):
    owner = {key: resource[key] for key in ("apiVersion", "kind")}
    return marked(
        obj, ownerReferences=[owner | {"name": resource["metadata"]["name"], "controller": True}]
    )


def snapshot(*objects):
    resources = (o for o in objects if o["kind"] not in ("Node", *BUILT_IN))
    return Snapshot(
        nodes=tuple(read_node(o) for o in objects if o["kind"] == "Node"),
        workloads=tuple(read_workload(o, o["kind"]) for o in objects if o["kind"] in BUILT_IN),
        resources=tuple(found for o in resources for found in read_resource(o, built_in())),
        kinds=frozenset(BUILT_IN),
    )


def live_step(fleet):
    return LiveStep(fleet.plan(), live_cluster(open_tree(fleet.root), None))


def against(fleet, *objects, mode="unowned", ledger=None):
    return live_step(fleet).against(snapshot(*objects), PatchMode(mode), ledger)


def codes(findings):
    return [(finding.code, finding.workload and finding.workload.name) for finding in findings]


def patches(plan):
    """The entries for each DaemonSet, by `namespace/name`."""
    return {p.target.key: [entry.manifest() for entry in p.added] for p in plan.live.patches}
