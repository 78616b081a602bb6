"""AKS agent pools, as the API, the Azure CLI, Azure Service Operator and Terraform spell them."""

from gitops.inventory.builder import Draft, Read
from gitops.inventory.field import Field


def read_cli(document: Field) -> Read:
    profiles = (document["properties"] | document)["agentPoolProfiles"]
    for pool in profiles.entries() or [document]:
        draft = Draft.named(pool["name"], "agentpool", "az", "aks")
        draft.maker = document["name"].text if profiles else None
        agent_pool(draft, pool["properties"] | pool)
        yield draft


def agent_pool(draft: Draft, pool: Field, default_mode: str = "user") -> None:
    draft.labels(pool["nodeLabels"])
    draft.taints(pool["nodeTaints"] | pool["taints"])
    draft.taints(pool["nodeInitializationTaints"], startup=True)
    critical, priority = (
        pool["onlyCriticalAddonsEnabled"],
        pool["scaleSetPriority"] | pool["priority"],
    )
    if critical.flag:
        draft.taint(critical.holding("CriticalAddonsOnly=true:NoSchedule"))
    # Each of these decides a taint.
    for field in (critical, priority):
        if field.unknown:
            draft.doubt(field.unknown.why, field.place)
    draft.capacity(priority)
    draft.bid(pool["spotMaxPrice"])
    sizes = [f for f in pool["virtualMachinesProfile"].descendants() if f.path[-1] == "size"]
    draft.machines(sizes or [pool["vmSize"] | pool["sku"]])
    if (pool["osType"] | pool["osSku"]).word.startswith("windows"):
        draft.set(os="windows")
    if not pool["mode"].unknown:
        draft.label("kubernetes.azure.com/mode", pool["mode"].word or default_mode)
    draft.size(
        pool["minCount"] | pool["scaling.minSize"],
        pool["maxCount"] | pool["scaling.maxSize"],
        pool["nodeCount"] | pool["count"],
    )
