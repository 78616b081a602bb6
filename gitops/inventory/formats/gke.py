"""GKE node pools, as the API, gcloud, Config Connector and Terraform spell them."""

from gitops.inventory.builder import Draft, Read
from gitops.inventory.field import Field
from gitops.model.selectors import ARCH_LABEL

DEFAULT_TYPE = "e2-medium"
SANDBOX_LABEL = "sandbox.gke.io/runtime"


def read_cli(document: Field) -> Read:
    for pool in document["nodePools"].entries() or [document]:
        draft = Draft.named(pool["name"], "default-pool", "gcloud", "gke")
        draft.maker = document["name"].text if pool is not document else None
        node_pool(draft, pool)
        yield draft


def read_config_connector(resource: Field) -> Read:
    spec = resource["spec"]
    if resource["kind"].text == "ContainerNodePool":
        name = spec["resourceID"] | resource["metadata.name"]
    else:
        removed = resource["metadata.annotations"].key(
            "cnrm.cloud.google.com/remove-default-node-pool"
        )
        if removed.flag or spec["enableAutopilot"].flag:
            return
        name = resource["metadata.name"].holding("default-pool")
    draft = Draft.named(name, name.written, "config-connector", "gke")
    node_pool(draft, spec)
    yield draft


def node_pool(draft: Draft, pool: Field) -> None:
    config = pool["config"] | pool["nodeConfig"]
    draft.labels(config["labels"])
    draft.taints(config["taints"] | config["taint"])
    if isinstance(config["effectiveTaints"].value, list):
        draft.taints(config["effectiveTaints"])
    if config["taintConfig.architectureTaintBehavior"].word == "none":
        draft.set(declined_taints=(ARCH_LABEL,))
    if (config["sandboxConfig.sandboxType"] | config["sandboxConfig.type"]).word == "gvisor":
        draft.label(SANDBOX_LABEL, "gvisor")
    draft.accelerators(config["accelerators"] | config["guestAccelerator"])
    machine(draft, config)
    scaling = pool["autoscaling"]
    total = bool(scaling["totalMaxNodeCount"].count)
    least, most = (scaling[f"{'total' * total}{end}NodeCount"] for end in ("Min", "Max"))
    # The API leaves a zero out.
    least |= least.holding(0 if most else None)
    draft.size(least, most, pool["nodeCount"] | pool["initialNodeCount"])


def machine(draft: Draft, config: Field) -> None:
    draft.machines([config["machineType"]], DEFAULT_TYPE)
    if config["imageType"].word.startswith("windows"):
        draft.set(os="windows")
    spot, preemptible = config["spot"], config["preemptible"]
    if spot.flag or preemptible.flag:
        draft.set(capacity="spot" if spot.flag else "preemptible")
    elif not spot.unknown and not preemptible.unknown:
        draft.set(capacity="on-demand")
