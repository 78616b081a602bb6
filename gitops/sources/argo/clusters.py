"""The clusters that Argo CD knows: those that the config gives, or else its Secrets in git."""

from collections.abc import Iterable
from typing import Final

from gitops.config.settings import ClusterConfig, supplied
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.model.secrets import scrubbed
from gitops.model.taints import as_text
from gitops.sources.argo.templates import Parameters
from gitops.sources.helm.stack import secret_text
from gitops.sources.layout import PLACEHOLDER
from gitops.sources.provenance.placeholders import GUESS
from gitops.sources.provenance.resources import Resource

CLUSTER_SECRET: Final = "cluster Secret"
"""The kind under which the index holds them."""
IN_CLUSTER: Final = {"name": "in-cluster", "server": "https://kubernetes.default.svc"}
"""The cluster in which Argo CD runs."""
SECRET_TYPE: Final = "argocd.argoproj.io/secret-type"

_SECRET_AT: Final[dict[str, KeyPath]] = {
    "Secret": (),
    "SealedSecret": ("spec", "template"),
    "ExternalSecret": ("spec", "target", "template"),
}
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
"""It repeats the whole Secret, credentials included."""


def is_cluster_secret(obj: Resource) -> bool:
    return obj.kind in _SECRET_AT and obj.get(*_metadata(obj), "labels", SECRET_TYPE) == "cluster"


def cluster_of(obj: Resource) -> Parameters:
    """The parameters of a cluster Secret. Its `config`, with the credentials, is not read."""

    def hidden(key: str) -> str:
        """What git hides stays a placeholder, and one of its own, since a merge may key on it."""
        return f"{{{{{key}-of-{obj.name}}}}}"

    def field(key: str) -> str:
        if obj.kind != "Secret":
            text = obj.text(*_SECRET_AT[obj.kind], "data", key) or None
        else:
            text = found[1] if (found := secret_text(obj, key)) else ""
        if text is None or "{{" in text:
            return "" if key == "project" else hidden(key)
        return scrubbed(text.strip())

    def shown(part: str) -> dict[str, str]:
        pairs = ((key, as_text(value)) for key, value in obj.mapping(*_metadata(obj), part).items())
        return {k: scrubbed(v) for k, v in pairs if k != _LAST_APPLIED and not v.startswith("ENC[")}

    labels = {key: hidden(key) for key in obj.mapping(*_metadata(obj), "labels")} | shown("labels")
    metadata = {"labels": labels, "annotations": shown("annotations")}
    return {key: field(key) for key in ("name", "server", "project")} | {"metadata": metadata}


def refuse_hidden_labels(obj: Resource, selector: KeyPath, secret: Resource, prefix: str) -> None:
    """A selector cannot be applied to a label whose value git does not tell."""
    keys = {obj.text(*one, "key") for one in obj.each(*selector, "matchExpressions")}
    keys |= obj.mapping(*selector, "matchLabels").keys()
    at = (*_metadata(secret), "labels")
    for key, value in secret.marked.mapping(*at).items():
        text = as_text(value)
        is_hidden = text.startswith("ENC[") or PLACEHOLDER.search(text) or GUESS.search(text)
        if is_hidden and prefix + key in keys:
            raise InputError(
                f"{obj} selects clusters by the label {key}, and git does not tell its value here. "
                'Write it out, or give the clusters in poolsync.yaml, under applicationSets: {"*": '
                "[...]}.",
                secret.place(*at, key),
            )


def configured_clusters(config: ClusterConfig, name: str) -> list[Parameters] | None:
    """For one ApplicationSet. An entry that answers another of its generators is passed over."""
    entries = supplied(config.application_sets, name)
    return next((found for found in entries if _are_clusters(found)), None)


def _are_clusters(entry: Iterable[Parameters]) -> bool:
    known = ("name", "server", "metadata")
    return all(not one or any(str(key).startswith(known) for key in one) for one in entry)


def _metadata(obj: Resource) -> KeyPath:
    """An ExternalSecret without a template hands its own labels on."""
    at = _SECRET_AT[obj.kind]
    return (*at, "metadata") if obj.get(*at) or obj.kind == "SealedSecret" else ("metadata",)
