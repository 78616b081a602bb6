"""Reads pools from the inputs of well-known modules, whose code is not in the repository."""

import re
from collections.abc import Callable, Iterator
from typing import Final

from gitops.inventory.builder import Builders, PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.formats import aks, eks, fargate, gke
from gitops.inventory.formats.terraform.resources import (
    FORMAT,
    TerraformResource,
    fargate_profile,
    gke_pool,
    made_by,
    self_managed,
    start_up_script,
    unsupported,
)
from gitops.inventory.unsupported import takes_pools
from gitops.model.pools import Gpu
from gitops.model.selectors import Label
from gitops.terraform.values import merge

_EKS: Final = r"terraform-aws-modules/(eks/aws|terraform-aws-eks)"
_GKE: Final = (
    r"terraform-google-modules/(kubernetes-engine/google|terraform-google-kubernetes-engine)"
)
_POOL_SOURCE: Final = re.compile(r"(?i)(node|agent|worker)[_-]?(pool|group)s?(/\w+)?$")
_KUBELET_ARGUMENTS: Final = ("bootstrap_extra_args", "kubelet_extra_args")
_SCRIPTS: Final = (
    "cloudinit_pre_nodeadm",
    "cloudinit_post_nodeadm",
    "pre_bootstrap_user_data",
    "post_bootstrap_user_data",
)

_CallReader = Callable[[TerraformResource], Builders]


def read_call(call: TerraformResource, source: str) -> Builders:
    inputs = call.values
    reader = known_module(source) or (_by_inputs(inputs) if source.startswith(".") else None)
    if reader:
        if inputs["create"].flag is not False and inputs["enabled"].flag is not False:
            yield from made_by(call, reader(call))
    elif _POOL_SOURCE.search(_bare(source)) or takes_pools(inputs, call.text):
        # A source may hold a token, in its user part or its query.
        shown = re.sub(r"//[^/]*@", "//", _bare(source))
        yield unsupported(
            call, f"module {shown} is not in the repository, nor one that poolsync knows"
        )


def known_module(source: str) -> _CallReader | None:
    bare = _bare(source)
    return next((_READERS[end] for end in _READERS if re.search(f"(?i)(?:{end})$", bare)), None)


def _bare(source: str) -> str:
    return re.sub(r"\.git(?=/|$)", "", source.partition("?")[0]).rstrip("/")


def _by_inputs(inputs: Field) -> _CallReader | None:
    """A copy of one of these modules that is not checked in is known by its own inputs."""
    if inputs["eks_managed_node_groups"] or inputs["self_managed_node_groups"]:
        return _eks
    return _gke if inputs["ip_range_pods"] else None


def _groups(call: TerraformResource, groups: Field, defaults: Field) -> Iterator[tuple[str, Field]]:
    """Each group over the defaults. Where there may be more, one unknown stands for them."""
    if isinstance(groups.value, list):
        named = [(f"{call.label}-{index}", group) for index, group in enumerate(groups.entries())]
    else:
        named = list(groups.items())
    if rest := groups.further_keys:
        named.append((call.label, groups.holding(rest)))
    for key, group in named:
        if group["create"].flag is not False:
            yield key, group.holding(merge(defaults.value, group.unknown or group.value))


def _eks(call: TerraformResource) -> Builders:
    inputs = call.values
    for key, defaults, read in (
        ("eks_managed_node_groups", "eks_managed_node_group_defaults", _managed),
        ("self_managed_node_groups", "self_managed_node_group_defaults", _self_managed),
        ("node_groups", "node_groups_defaults", _managed),
        ("worker_groups", "workers_group_defaults", _self_managed),
        ("worker_groups_launch_template", "workers_group_defaults", _self_managed),
    ):
        for name, group in _groups(call, inputs[key], inputs[defaults]):
            yield read(name, group)
    for key, one in _groups(call, inputs["fargate_profiles"], inputs["fargate_profile_defaults"]):
        # No entry opens Fargate, so a profile that may not exist is left out.
        if key != call.label or not one.unknown:
            yield fargate.profile(
                one["name"] if one["name"].text else one.holding(key), key, one, FORMAT
            )
    yield from eks.auto_mode(inputs["compute_config"] | inputs["cluster_compute_config"], FORMAT)


def _eks_group(key: str, group: Field) -> PoolBuilder:
    name = group["name"]
    builder = PoolBuilder.named(name if name.text else group.holding(key), key, FORMAT, "eks")
    if name.unknown or group["use_name_prefix"].flag is not False:
        builder.set(generated_name=True)
    for arguments in _KUBELET_ARGUMENTS:
        start_up_script(builder, group[arguments])
    for script in _SCRIPTS:
        builder.user_data(group[script])
    return builder


def _managed(key: str, group: Field) -> PoolBuilder:
    builder = _eks_group(key, group)
    eks.node_group(builder, group)
    builder.labels(group["k8s_labels"])
    if group["max_capacity"].count is not None:
        builder.size(group["min_capacity"], group["max_capacity"])
    builder.autoscaler_tags(group["tags"])
    return builder


def _self_managed(key: str, group: Field) -> PoolBuilder:
    builder = _eks_group(key, group)
    builder.set(platforms=())
    types = group["override_instance_types"] | group["instance_type"]
    self_managed(builder, group, types | types.holding("m6i.large"))
    if group["instance_market_options.market_type"].word == "spot" or group["spot_price"].text:
        builder.set(capacities=("spot",))
    eks.image(builder, group["ami_type"] | group["platform"])
    builder.autoscaler_tags(group["autoscaling_group_tags"] | group["tags"])
    return builder


def _cloudposse(call: TerraformResource) -> Builders:
    group = call.values
    builder = PoolBuilder.named(group.holding(None), call.label, FORMAT, "eks")
    builder.taints(group["kubernetes_taints"])
    builder.labels(group["kubernetes_labels"])
    builder.user_data(group["kubelet_additional_options"])
    eks.node_group(builder, group)
    yield builder


def _gke(call: TerraformResource) -> Builders:
    inputs = call.values
    pools = inputs["node_pools"]
    if pools.value is None:
        pools = pools.holding([{"name": "default-node-pool"}])
    for pool in pools.entries():
        yield _gke_pool(call, pool)
    for pool in inputs["windows_node_pools"].entries():
        builder = _gke_pool(call, pool)
        builder.set(os="windows")
        yield builder
    if inputs["initial_node_count"].count and not inputs["remove_default_node_pool"].flag:
        builder = call.builder(inputs.holding("default-pool"), "gke")
        gke.machine(builder, (pools.entries() or [pools])[0])
        yield builder


def _gke_pool(call: TerraformResource, pool: Field) -> PoolBuilder:
    inputs, name = call.values, pool["name"]
    builder = call.builder(name, "gke")
    builder.label("cluster_name", inputs["name"].text or Label())
    builder.label("node_pool", name.text or Label())
    taints, labels = inputs["node_pools_taints"], inputs["node_pools_labels"]
    for key in filter(None, ["all", name.text]):
        builder.taints(taints.key(key))
        builder.labels(labels.key(key))
    if name.unknown and (pool.unknown or any(key != "all" and v for key, v in taints.items())):
        builder.doubt(name.unknown, name.place)
    if (pool["sandbox_enabled"] | inputs["sandbox_enabled"]).flag:
        builder.label(gke.SANDBOX_LABEL, "gvisor")
    gke.machine(builder, pool)
    builder.set(gpu_shared=gke.shares_gpus(pool))
    if (count := pool["accelerator_count"]).count:
        builder.set(gpu=Gpu("nvidia", pool["accelerator_type"].text, count.count))
    elif count.unknown:
        builder.set(gpu_unknown=True)
    if pool["autoscaling"].flag is False:
        least = most = pool["node_count"] | pool.holding(1)
    else:
        least = pool["total_min_count"] | pool["min_count"] | pool.holding(1)
        most = pool["total_max_count"] | pool["max_count"] | pool.holding(100)
    builder.size(least, most)
    if "update-variant" in inputs["source"].written:
        builder.set(generated_name=True)
    return builder


def _aks(call: TerraformResource) -> Builders:
    inputs = call.values
    default = {
        "vm_size": (inputs["agents_size"] | inputs.holding("Standard_D2s_v3")).value,
        "only_critical_addons_enabled": inputs["only_critical_addons_enabled"].value,
        "node_count": inputs["agents_count"].value,
        **{f"node_{key}": inputs[f"agents_{key}"].value for key in ("taints", "labels")},
        **{key: inputs[f"agents_{key}"].value for key in ("min_count", "max_count")},
    }
    builder = call.builder(inputs["agents_pool_name"] | inputs.holding("nodepool"), "aks")
    aks.agent_pool(builder, inputs.holding(default), "system")
    yield builder
    for key, pool in _groups(call, inputs["node_pools"], inputs.holding(None)):
        builder = PoolBuilder.named(pool["name"], key, FORMAT, "aks")
        if pool["create_before_destroy"].flag is not False:
            builder.set(generated_name=True)
        aks.agent_pool(builder, pool)
        yield builder


_READERS: Final[dict[str, _CallReader]] = {
    _EKS: _eks,
    f"{_EKS}//modules/eks-managed-node-group": lambda c: iter([_managed(c.label, c.values)]),
    f"{_EKS}//modules/self-managed-node-group": lambda c: iter([_self_managed(c.label, c.values)]),
    f"{_EKS}//modules/fargate-profile": fargate_profile,
    "cloudposse/(eks-node-group/aws|terraform-aws-eks-node-group)": _cloudposse,
    f"{_GKE}(//modules/(beta-private|beta-public|private|safer)-cluster(-update-variant)?)?": _gke,
    f"{_GKE}//modules/gke-node-pool": gke_pool,
    "azure/(aks/azurerm|terraform-azurerm-aks)(//v4)?": _aks,
}
"""By a pattern for the end of the module's source."""
