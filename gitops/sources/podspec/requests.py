"""Reads how much a workload asks of the cluster: its pods, and each pod's CPU and memory."""

from typing import Any

from gitops.model.edits import KeyPath
from gitops.model.resources import MILLI, ResourceList, quantity
from gitops.model.taints import as_text
from gitops.sources.podspec.scheduling import containers
from gitops.yamledit.documents import Document

_SCALES = {"cpu": MILLI, "memory": 1}


class _NotAQuantityError(Exception):
    """A placeholder, most likely. It decides no placement, so it is only unknown."""


def requests(spec: dict[str, Any]) -> ResourceList | None:
    """What the scheduler reserves for a pod, its overhead aside. None if that is not known."""
    try:
        return ResourceList(*(_reserved(spec, resource) for resource in _SCALES))
    except _NotAQuantityError:
        return None


def overhead(amounts: Any) -> ResourceList | None:
    """Of a pod or of a RuntimeClass. None if it states none."""
    return requests({"resources": {"requests": amounts}}) if amounts else None


def replicas(kind: str, document: Document, pod: KeyPath) -> int | None:
    """The most pods at once. A count that is left out is usually left to an autoscaler."""
    if kind == "Pod":
        return 1
    owner = pod[:-2]
    if kind in ("Job", "CronJob"):
        policy = document.get((*owner[:-2], "concurrencyPolicy"))
        if kind == "CronJob" and policy not in ("Forbid", "Replace"):
            return None
        count = document.get((*owner, "parallelism"))
        count = 1 if count is None else count
    else:
        count = document.get((*owner, "replicas"))
    return count if type(count) is int and 0 <= count < 2**31 else None


def _reserved(spec: dict[str, Any], resource: str) -> int:
    if (for_the_pod := _stated(spec, resource, "requests")) is not None:
        return for_the_pod
    asked = [_stated(one, resource, "requests", "limits") for one in containers(spec)]
    if all(amount is None for amount in asked):
        return _stated(spec, resource, "limits") or 0
    running = sum(_request(one, resource) for one in containers(spec, "containers"))
    sidecars = starting = 0
    for one in containers(spec, "initContainers"):
        if one.get("restartPolicy") == "Always":
            sidecars += _request(one, resource)
        else:
            starting = max(starting, sidecars + _request(one, resource))
    return max(running + sidecars, starting)


def _request(container: dict[str, Any], resource: str) -> int:
    return _stated(container, resource, "requests", "limits") or 0


def _stated(holder: dict[str, Any], resource: str, *kinds: str) -> int | None:
    """From the first of `kinds` that names the resource."""
    for kind in kinds:
        value: Any = holder
        for key in ("resources", kind, resource):
            if value and not isinstance(value, dict):
                raise _NotAQuantityError
            value = value.get(key) if value else None
        if value is not None:
            if (amount := quantity(as_text(value), _SCALES[resource])) is None:
                raise _NotAQuantityError
            return amount
    return None
