"""Finds the pools among Terraform's resources, whether they come from HCL, a plan or a state."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from gitops.inventory.builder import Builders, PoolBuilder
from gitops.inventory.field import PLACEHOLDER, Field
from gitops.inventory.formats import aks, eks, fargate, gke
from gitops.inventory.texts import documents
from gitops.inventory.unsupported import POOL_TYPE, POOL_WORDS, sets_taints
from gitops.model.unknown import Unknown

FORMAT: Final = "terraform"
LAUNCH_TYPES: Final = ("aws_launch_template", "aws_launch_configuration")
MANIFEST_TYPES: Final = ("kubectl_manifest", "kubernetes_manifest")
_CLUSTER_TAG: Final = re.compile(r"(?:kubernetes|k8s)\.io/cluster")
_MANIFEST_NAME: Final = re.compile(r"(?i)node[_-]?pool|provisioner")


@dataclass(frozen=True, slots=True)
class TerraformResource:
    """One instance of a resource or of a remote module's call, from HCL, a plan or a state."""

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

    def builder(
        self, name: Field, provider: str | None, prefix: Field | None = None
    ) -> PoolBuilder:
        if prefix is None or name.text or not prefix.text:
            return PoolBuilder.named(name, self.label, FORMAT, provider)
        builder = self.builder(prefix.holding(prefix.written.rstrip("-_")), provider)
        builder.set(generated_name=True)
        return builder


def read_resource(
    resource: TerraformResource, others: Sequence[TerraformResource]
) -> Iterator[PoolBuilder | Field]:
    """Its pools, and the documents that it hands to Kubernetes."""
    if resource.type in READERS:
        yield from made_by(resource, READERS[resource.type](resource, others))
    elif resource.type in MANIFEST_TYPES:
        yield from _manifests(resource)
    elif resource.type not in LAUNCH_TYPES and (
        POOL_TYPE.search(resource.type) or sets_taints(resource.values)
    ):
        yield unsupported(resource, f"poolsync does not read {resource.type}")


def made_by(resource: TerraformResource, builders: Builders) -> Builders:
    for builder in builders:
        builder.maker = resource.label
        yield builder


def unsupported(resource: TerraformResource, why: str | Unknown) -> PoolBuilder:
    builder = PoolBuilder.named(resource.values.holding(None), resource.label, FORMAT)
    builder.set(gpu_unknown=True, labels_unknown=True)
    builder.doubt(why, resource.values.place)
    return builder


def start_up_script(builder: PoolBuilder, script: Field) -> None:
    """For a script that alone gives the nodes their taints."""
    if unknown := _wholly_unknown(script):
        builder.doubt(unknown, script.place)
    builder.user_data(script)


def _wholly_unknown(field: Field) -> Unknown | None:
    return field.unknown if field.unknown and PLACEHOLDER.fullmatch(field.written) else None


def _eks_group(resource: TerraformResource, others: Sequence[TerraformResource]) -> Builders:
    group = resource.values
    builder = resource.builder(group["node_group_name"], "eks", group["node_group_name_prefix"])
    eks.node_group(builder, group, _launch_template(resource, group["launch_template"], others))
    builder.autoscaler_tags(group["tags"])
    yield builder


def _scaling_group(resource: TerraformResource, others: Sequence[TerraformResource]) -> Builders:
    group = resource.values
    tags = {tag["key"].written: tag["value"].value for tag in group["tag"].entries()}
    if not _CLUSTER_TAG.search(" ".join([*tags, resource.text])):
        return
    builder = resource.builder(group["name"], "eks", group["name_prefix"])
    builder.set(platforms=())
    mixed = group["mixed_instances_policy"]
    reference = (
        group["launch_template"]
        | mixed["launch_template.launch_template_specification"]
        | group["launch_configuration"]
    )
    template = _launch_template(resource, reference, others)
    if template is None:
        builder.doubt("its launch template is not among these resources", reference.place)
        template = reference.holding(None)
    start_up_script(builder, template["user_data"] | template["user_data_base64"])
    self_managed(builder, group, template["instance_type"])
    builder.autoscaler_tags(group["tag"].holding(tags))
    yield builder


def self_managed(builder: PoolBuilder, group: Field, instance_type: Field) -> None:
    mixed = group["mixed_instances_policy"]
    overrides = (mixed["launch_template.override"] | mixed["override"]).entries()
    builder.machines([override["instance_type"] for override in overrides] or [instance_type])
    eks.spot_share(builder, mixed["instances_distribution"])
    builder.size(group["min_size"], group["max_size"])


def _launch_template(
    user: TerraformResource, reference: Field, others: Sequence[TerraformResource]
) -> Field | None:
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


def _eks_cluster(resource: TerraformResource, _: Sequence[TerraformResource]) -> Builders:
    yield from eks.auto_mode(resource.values["compute_config"], FORMAT)


def fargate_profile(resource: TerraformResource, _: Sequence[TerraformResource] = ()) -> Builders:
    name = resource.values["fargate_profile_name"] | resource.values["name"]
    yield fargate.profile(name, resource.label, resource.values, FORMAT)


def gke_pool(resource: TerraformResource, _: Sequence[TerraformResource] = ()) -> Builders:
    builder = resource.builder(resource.values["name"], "gke", resource.values["name_prefix"])
    gke.node_pool(builder, resource.values)
    yield builder


def _gke_cluster(resource: TerraformResource, others: Sequence[TerraformResource]) -> Builders:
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
            builder = resource.builder(name, "gke")
            gke.node_pool(builder, pool)
            yield builder


def _aks_pool(resource: TerraformResource, _: Sequence[TerraformResource]) -> Builders:
    inline = resource.type == "azurerm_kubernetes_cluster"
    pool = resource.values["default_node_pool"] if inline else resource.values
    builder = resource.builder(pool["name"], "aks")
    aks.agent_pool(builder, pool, "system" if inline else "user")
    builder.autoscaler_tags(pool["tags"])
    yield builder


def _manifests(resource: TerraformResource) -> Iterator[PoolBuilder | Field]:
    body = resource.values["yaml_body"] | resource.values["manifest"]
    if isinstance(body.value, dict):
        yield body
    elif POOL_WORDS.search(body.written):
        text = body.unknown.text if body.unknown else body.value
        origin = getattr(text, "origin", None)
        yield from documents(text, origin or body.place, aligned=origin is not None)
    elif (unknown := _wholly_unknown(body)) and _MANIFEST_NAME.search(resource.name):
        yield unsupported(resource, unknown)


READERS: Final[dict[str, Callable[[TerraformResource, Sequence[TerraformResource]], Builders]]] = {
    "aws_autoscaling_group": _scaling_group,
    "aws_eks_cluster": _eks_cluster,
    "aws_eks_fargate_profile": fargate_profile,
    "aws_eks_node_group": _eks_group,
    "azurerm_kubernetes_cluster": _aks_pool,
    "azurerm_kubernetes_cluster_node_pool": _aks_pool,
    "google_container_cluster": _gke_cluster,
    "google_container_node_pool": gke_pool,
}
