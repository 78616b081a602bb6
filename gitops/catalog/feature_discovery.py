"""How Node Feature Discovery's settings and rules decide which labels and taints it sets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from gitops.model.edits import dig
from gitops.model.taints import Taint, as_text

_WORKER_CONFIG = "nfd-worker.conf"
RULE = "NodeFeatureRule"
_PREFIX = "feature.node.kubernetes.io/"
_PCI_LABEL = re.compile(rf"{re.escape(_PREFIX)}pci-([0-9a-f_]+)\.(?:present|sriov\.capable)")
_FIELDS = ("class", "vendor", "device", "subsystem_vendor", "subsystem_device")
"""A label has them in this order, whatever their order in the settings."""
_VENDORS = ("10de", "1002", "1da3", "15b3", "8086")
_CLASSES: dict[str | None, tuple[str, ...]] = {"10de": ("0300", "0302")}
"""By vendor, where they are known."""
_CONTROL = re.compile(r"\{\{-?\s*(range|if|else|with|end)\b.*?\}\}")


@dataclass(frozen=True, slots=True)
class PciNaming:
    """A worker's `deviceLabelFields` and `deviceClassWhitelist`."""

    fields: tuple[str, ...] = ("class", "vendor")
    classes: tuple[str, ...] = ("03", "0b40", "12")

    def objection(self, key: str) -> str | None:
        """The setting by which no node gets this label."""
        if not (found := _PCI_LABEL.fullmatch(key)):
            return None
        parts = found[1].split("_")
        named = dict(zip(self.fields, parts, strict=False))
        vendor = next((part for part in parts if part in _VENDORS), None)
        if len(parts) != len(self.fields) or vendor not in (None, named.get("vendor")):
            fields, spelled = ", ".join(self.fields), "_".join(f"<{f}>" for f in self.fields)
            return f"its deviceLabelFields are [{fields}], which gives pci-{spelled}.present"
        classes = (named["class"],) if "class" in named else _CLASSES.get(vendor, ())
        if classes and not any(one.startswith(self.classes) for one in classes):
            return f"its deviceClassWhitelist lacks {classes[-1]}"
        return None


@dataclass(frozen=True, slots=True)
class FeatureSettings:
    """What one object tells Node Feature Discovery."""

    naming: PciNaming | None = None
    """Set for a worker's settings."""
    labels: tuple[str, ...] = ()
    """Globs for the keys of the labels that its rules set."""
    name: str = ""
    taints: tuple[Taint, ...] = ()
    """Those that the NodeFeatureRule of that name sets."""


def may_configure(kind: str, text: str) -> bool:
    """Whether a manifest is worth parsing for `feature_settings`."""
    return kind == RULE or (kind == "ConfigMap" and _WORKER_CONFIG in text)


def feature_settings(body: dict[str, Any]) -> FeatureSettings | None:
    if body["kind"] == RULE:
        rules, name = dig(body, ("spec", "rules")), as_text(dig(body, ("metadata", "name")))
        return FeatureSettings(None, tuple(_labels(rules)), name, tuple(_taints(rules)))
    if body["kind"] == "ConfigMap":
        text = dig(body, ("data", _WORKER_CONFIG))
    elif body["kind"] == "NodeFeatureDiscovery":
        text = dig(body, ("spec", "workerConfig", "configData"))
    else:
        return None
    return _worker(text) if isinstance(text, str) else None


def _worker(text: str) -> FeatureSettings | None:
    try:
        # Every scalar stays text, so that the class 0300 is not taken for a number.
        sources = dig(yaml.load(text, yaml.BaseLoader), ("sources",))
    except yaml.YAMLError:
        return None
    fields, classes = (
        dig(sources, ("pci", k)) for k in ("deviceLabelFields", "deviceClassWhitelist")
    )
    if any(one and not isinstance(one, list) for one in (fields, classes)):
        return None
    usual = PciNaming()
    naming = PciNaming(
        tuple(field for field in _FIELDS if field in (fields or ())) or usual.fields,
        tuple(str(one).lower() for one in classes or ()) or usual.classes,
    )
    return FeatureSettings(naming, tuple(_labels(dig(sources, ("custom",)))))


def _taints(rules: Any) -> Iterator[Taint]:
    for rule in rules if isinstance(rules, list) else ():
        taints = dig(rule, ("taints",))
        for taint in taints if isinstance(taints, list) else ():
            if dig(taint, ("key",)):
                yield Taint(*(as_text(taint.get(part)) for part in ("key", "value", "effect")))


def _labels(rules: Any) -> Iterator[str]:
    for rule in rules if isinstance(rules, list) else ():
        fixed, template = dig(rule, ("labels",)), dig(rule, ("labelsTemplate",))
        lines = re.sub(r"\{\{.*?\}\}", "*", _CONTROL.sub("", str(template or ""))).split()
        for name in (*map(str, fixed if isinstance(fixed, dict) else ()), *lines):
            key = name.partition("=")[0]
            yield key if "/" in key or key == "*" else f"{_PREFIX}{key}"
