"""The kinds of object that hold no pod themselves, and tell a tool what to deploy."""

import unicodedata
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


def misspelled(body: dict[str, Any]) -> str | None:
    """The kind that was meant. Passing such an object over would hide all that it deploys."""
    group = str(body.get("apiVersion")).partition("/")[0]
    typed = unicodedata.normalize("NFKC", body["kind"]).strip(" .").casefold()
    meant = (kind for known, kind in _BY_TYPE if (known, kind.casefold()) == (group, typed))
    return next((kind for kind in meant if kind != body["kind"]), None)


def deploys(body: Any) -> Deployer | None:
    if not isinstance(body, dict):
        return None
    return _BY_TYPE.get((str(body.get("apiVersion")).partition("/")[0], str(body.get("kind"))))
