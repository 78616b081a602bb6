"""The Secrets that are labelled for poolsync. No other is asked for, so none can be misused."""

import base64
from collections.abc import Callable, Iterator, Mapping
from typing import Final

from gitops.cluster.client import Object
from gitops.controller.failures import StalledError
from gitops.repo.credentials import Credentials

SELECTOR: Final = "poolsync.dev/secret=true"
FORGE_TOKEN: Final = "forgeToken"
WEBHOOK_SECRET: Final = "webhookSecret"

Secret = Mapping[str, str]


class Secrets:
    def __init__(self, namespace: str, on_change: Callable[[str], None]) -> None:
        self._namespace = namespace
        self._on_change = on_change
        self._known: dict[str, Secret] = {}

    def find(self, name: str | None) -> Secret:
        return self._known.get(name or "", {})

    def require(self, name: str | None) -> Secret:
        secret = self._known.get(name) if name else {}
        if secret is None:
            raise StalledError(
                "SecretNotFound",
                f"the Secret {name} is missing, or not labelled for poolsync. Create it beside "
                f"this PoolSync, and run `kubectl label secret {name} {SELECTOR} "
                f"-n {self._namespace}`.",
            )
        return secret

    def replace(self, objects: Iterator[Object]) -> None:
        before, self._known = self._known, {o["metadata"]["name"]: _decoded(o) for o in objects}
        for name in before.keys() | self._known.keys():
            if before.get(name) != self._known.get(name):
                self._on_change(name)

    def put(self, obj: Object) -> None:
        name, secret = obj["metadata"]["name"], _decoded(obj)
        if self._known.get(name) != secret:
            self._known[name] = secret
            self._on_change(name)

    def remove(self, obj: Object) -> None:
        self._known.pop(obj["metadata"]["name"], None)
        self._on_change(obj["metadata"]["name"])


def credentials_in(secret: Secret) -> Credentials:
    """The keys are Flux's, so that one Secret can serve both."""
    return Credentials(
        token=secret.get("password"),
        username=secret.get("username") or Credentials().username,
        ssh_key=secret.get("identity"),
        known_hosts=secret.get("known_hosts"),
        certificate_authority=secret.get("ca.crt"),
    )


def _decoded(secret: Object) -> Secret:
    data = secret.get("data") or {}
    return {
        key: base64.b64decode(text or "").decode(errors="replace") for key, text in data.items()
    }
