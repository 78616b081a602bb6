"""Finds the pools among Terraform's resources, whether they come from HCL, a plan or a state."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from gitops.inventory.builder import Draft, Read
from gitops.inventory.field import PLACEHOLDER, Field
from gitops.inventory.formats import aks, eks, gke
from gitops.inventory.texts import documents
from gitops.inventory.unsupported import POOL_TYPE, POOL_WORDS, sets_taints

FORMAT: Final = "terraform"
LAUNCH_TYPES: Final = ("aws_launch_template", "aws_launch_configuration")
MANIFEST_TYPES: Final = ("kubectl_manifest", "kubernetes_manifest")
_CLUSTER_TAG: Final = re.compile(r"(?:kubernetes|k8s)\.io/cluster")
_MANIFEST_NAME: Final = re.compile(r"(?i)node[_-]?pool|provisioner")


@dataclass(frozen=True, slots=True)
class Resource:
    type: str
    name: str
    key: str | None
    """Of its `count` or `for_each`."""
    module: str
    values: Field
    label: str
    """What to call a pool of it that has no name of its own."""
    text: str = ""
    """Its HCL, if it comes from that."""

    def draft(self, name: Field, provider: str | None, prefix: Field | None = None) -> Draft:
        if prefix is None or name.text or not prefix.text:
            return Draft.named(name, self.label, FORMAT, provider)
        draft = Draft.named(
            prefix.holding(prefix.written.rstrip("-_")), self.label, FORMAT, provider
        )
        draft.set(generated_name=True)
        return draft


def read_resource(resource: Resource, others: Sequence[Resource]) -> Iterator[Draft | Field]:
    """Its pools, and the documents that it hands to Kubernetes."""
    if resource.type in READERS:
        yield from made_by(resource, READERS[resource.type](resource, others))
    elif resource.type in MANIFEST_TYPES:
        yield from _manifests(resource)
    elif resource.type not in LAUNCH_TYPES and (
        POOL_TYPE.search(resource.type) or sets_taints(resource.values)
    ):
        yield unsupported(resource, f"poolsync does not read {resource.type}")


def made_by(resource: Resource, drafts: Read) -> Read:
    for draft in drafts:
        draft.maker = resource.label
        yield draft


def unsupported(resource: Resource, why: str) -> Draft:
    draft = Draft.named(resource.values.holding(None), resource.label, FORMAT)
    draft.set(gpu_unknown=True, labels_unknown=True)
    draft.doubt(why, resource.values.place)
    return draft


def start_up_script(draft: Draft, script: Field) -> None:
    """For a script that alone gives the nodes their taints."""
    if script.unknown and PLACEHOLDER.fullmatch(script.written):
        draft.doubt(script.unknown.why, script.place)
    draft.user_data(script)


def _eks_group(resource: Resource, others: Sequence[Resource]) -> Read:
    group = resource.values
    draft = resource.draft(group["node_group_name"], "eks", group["node_group_name_prefix"])
    eks.node_group(draft, group, _launch_template(resource, group["launch_template"], others))
    draft.autoscaler_tags(group["tags"])
    yield draft


def _scaling_group(resource: Resource, others: Sequence[Resource]) -> Read:
    group = resource.values
    tags = {tag["key"].written: tag["value"].value for tag in group["tag"].entries()}
    if not _CLUSTER_TAG.search(" ".join([*tags, resource.text])):
        return
    draft = resource.draft(group["name"], "eks", group["name_prefix"])
    draft.set(platforms=())
    mixed = group["mixed_instances_policy"]
    reference = (
        group["launch_template"]
        | mixed["launch_template.launch_template_specification"]
        | group["launch_configuration"]
    )
    template = _launch_template(resource, reference, others)
    if template is None:
        draft.doubt("its launch template is not among these resources", reference.place)
        template = reference.holding(None)
    start_up_script(draft, template["user_data"] | template["user_data_base64"])
    self_managed(draft, group, template["instance_type"])
    draft.autoscaler_tags(group["tag"].holding(tags))
    yield draft


def self_managed(draft: Draft, group: Field, instance_type: Field) -> None:
    mixed = group["mixed_instances_policy"]
    overrides = (mixed["launch_template.override"] | mixed["override"]).entries()
    draft.machines([override["instance_type"] for override in overrides] or [instance_type])
    share = mixed["instances_distribution"]
    above, base = (
        share["on_demand_percentage_above_base_capacity"],
        share["on_demand_base_capacity"],
    )
    eks.spot_share(draft, share, above, base)
    draft.size(group["min_size"], group["max_size"])


def _launch_template(user: Resource, reference: Field, others: Sequence[Resource]) -> Field | None:
    """By the address that HCL refers to it with, by its id or name, or as its module's only one."""
    if not reference:
        return None
    mentions = [
        f.written
        for f in (reference, *reference.descendants())
        if not isinstance(f.value, dict | list)
    ]
    templates = [other for other in others if other.type in LAUNCH_TYPES]
    beside = [template for template in templates if template.module == user.module]
    by_address = [
        t for t in beside if any(re.search(rf"\b{t.type}\.{t.name}[.}}]", m) for m in mentions)
    ]
    by_id = [t for t in templates if {t.values["id"].text, t.values["name"].text} & {*mentions}]
    undecided = any(field.unknown for field in reference.descendants())
    alike = by_address or by_id or (beside if undecided and len(beside) == 1 else [])
    found = [t for t in alike if t.key == user.key] or alike
    return found[0].values if len(found) == 1 else None


def _eks_cluster(resource: Resource, _: Sequence[Resource]) -> Read:
    yield from eks.auto_mode(resource.values["compute_config"], FORMAT)


def gke_pool(resource: Resource, _: Sequence[Resource] = ()) -> Read:
    draft = resource.draft(resource.values["name"], "gke", resource.values["name_prefix"])
    gke.node_pool(draft, resource.values)
    yield draft


def _gke_cluster(resource: Resource, others: Sequence[Resource]) -> Read:
    cluster = resource.values
    if cluster["enable_autopilot"].flag:
        return
    # A state repeats, inside the cluster, the pools that are resources of their own.
    taken = {o.values["name"].text for o in others if o.type == "google_container_node_pool"}
    if cluster["remove_default_node_pool"].flag:
        taken.add("default-pool")
    # A plan has this list as unknown wherever the configuration leaves it out.
    inline = [] if cluster["node_pool"].unknown else cluster["node_pool"].entries()
    for pool in inline or [cluster]:
        name = pool["name"] if inline else pool.holding("default-pool")
        if name.text is None or name.text not in taken:
            draft = resource.draft(name, "gke")
            gke.node_pool(draft, pool)
            yield draft


def _aks_pool(resource: Resource, _: Sequence[Resource]) -> Read:
    inline = resource.type == "azurerm_kubernetes_cluster"
    pool = resource.values["default_node_pool"] if inline else resource.values
    draft = resource.draft(pool["name"], "aks")
    aks.agent_pool(draft, pool, "system" if inline else "user")
    draft.autoscaler_tags(pool["tags"])
    yield draft


def _manifests(resource: Resource) -> Iterator[Draft | Field]:
    body = resource.values["yaml_body"] | resource.values["manifest"]
    if isinstance(body.value, dict):
        yield body
    elif POOL_WORDS.search(body.written):
        text = body.unknown.text if body.unknown else body.value
        origin = getattr(text, "origin", None)
        yield from documents(text, origin or body.place, aligned=origin is not None)
    elif (
        body.unknown
        and PLACEHOLDER.fullmatch(body.written)
        and _MANIFEST_NAME.search(resource.name)
    ):
        yield unsupported(resource, body.unknown.why)


READERS: Final[dict[str, Callable[[Resource, Sequence[Resource]], Read]]] = {
    "aws_autoscaling_group": _scaling_group,
    "aws_eks_cluster": _eks_cluster,
    "aws_eks_node_group": _eks_group,
    "azurerm_kubernetes_cluster": _aks_pool,
    "azurerm_kubernetes_cluster_node_pool": _aks_pool,
    "google_container_cluster": _gke_cluster,
    "google_container_node_pool": gke_pool,
}
