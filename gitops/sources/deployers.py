"""The kinds of object that hold no pod themselves, and tell a tool what to deploy."""

from enum import Enum
from typing import Any, Final


class Deployer(Enum):
    """By API group and kind."""

    KUSTOMIZATION = ("kustomize.config.k8s.io", "Kustomization")
    COMPONENT = ("kustomize.config.k8s.io", "Component")
    FLUX_KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io", "Kustomization")
    HELM_RELEASE = ("helm.toolkit.fluxcd.io", "HelmRelease")
    RESOURCE_SET = ("fluxcd.controlplane.io", "ResourceSet")
    APPLICATION = ("argoproj.io", "Application")
    APPLICATION_SET = ("argoproj.io", "ApplicationSet")


_BY_TYPE: Final = {deployer.value: deployer for deployer in Deployer}


def deploys(body: Any) -> Deployer | None:
    if not isinstance(body, dict):
        return None
    return _BY_TYPE.get((str(body.get("apiVersion")).partition("/")[0], str(body.get("kind"))))
