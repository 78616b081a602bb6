"""Who manages a live object, and so who would undo a patch to it."""

from dataclasses import dataclass
from enum import StrEnum

_SERVICE_LB_LIST = "svccontroller.k3s.cattle.io/tolerations"


class OwnerKind(StrEnum):
    """The kind of tool that manages a live object."""

    NONE = "none"
    """Plain `kubectl apply` included."""
    HELM = "helm"
    OPERATOR = "operator"
    FLUX = "flux"
    ARGO_CD = "argocd"
    EKS_ADDON = "eks-addon"
    ADDON_MANAGER = "addon-manager"
    TERRAFORM = "terraform"
    """Its Kubernetes provider. The next apply undoes a patch, but nothing does so by itself."""
    SERVICE_LB = "k3s-servicelb"
    """k3s, which makes a DaemonSet for each LoadBalancer Service."""


class PatchMode(StrEnum):
    """The setting that says which DaemonSets may be patched, by who manages them."""

    REPORT = "report"
    UNOWNED = "unowned"
    ALL = "all"

    def covers(self, owner: "Owner") -> bool:
        if self is PatchMode.ALL:
            return not owner.fights_back
        return self is PatchMode.UNOWNED and owner.kind is OwnerKind.NONE


@dataclass(frozen=True, slots=True)
class ControllerRef:
    """A controlling ownerReference. It is in the object's namespace, or in none."""

    api_version: str
    kind: str
    name: str


@dataclass(frozen=True, slots=True)
class Owner:
    """The tool that manages a live object, such as a Helm release or an Argo CD Application."""

    kind: OwnerKind = OwnerKind.NONE
    name: str = ""
    """What it applies the object from, such as `HelmRelease flux-system/logs`."""
    controller: ControllerRef | None = None
    by_terraform: bool = False
    """Whether its Helm release is Terraform's, and so is not upgraded by hand."""

    @property
    def is_addon(self) -> bool:
        return self.kind in (OwnerKind.EKS_ADDON, OwnerKind.ADDON_MANAGER, OwnerKind.SERVICE_LB)

    @property
    def fights_back(self) -> bool:
        return self.is_addon or self.kind in (OwnerKind.FLUX, OwnerKind.ARGO_CD)

    @property
    def source(self) -> str:
        """Where a lasting change to the object is made."""
        return {
            OwnerKind.NONE: "the manifest that it was applied from",
            OwnerKind.HELM: f"the values of {self}",
            OwnerKind.OPERATOR: self.name,
            OwnerKind.EKS_ADDON: "the configuration values of its EKS add-on",
            OwnerKind.ADDON_MANAGER: "the provider's settings for this add-on",
            OwnerKind.TERRAFORM: "its resource in Terraform",
            OwnerKind.SERVICE_LB: f"the annotation {_SERVICE_LB_LIST} of {self.name}",
        }.get(self.kind, f"the source of {self}")

    def __str__(self) -> str:
        helm = "Terraform's Helm" if self.by_terraform else "Helm"
        return {
            OwnerKind.NONE: "nobody",
            OwnerKind.HELM: f"{helm} release {self.name}",
            OwnerKind.OPERATOR: f"the operator of {self.name}",
            OwnerKind.FLUX: f"Flux {self.name}",
            OwnerKind.ARGO_CD: f"Argo CD {self.name}".strip(),
            OwnerKind.EKS_ADDON: "an EKS add-on",
            OwnerKind.ADDON_MANAGER: "the add-on manager",
            OwnerKind.TERRAFORM: "Terraform",
            OwnerKind.SERVICE_LB: f"k3s, for {self.name}",
        }[self.kind]
