"""The Secrets that are labelled for poolsync. No other is asked for, so none can be misused."""

import base64
from collections.abc import Callable, Mapping
from typing import Final

from gitops.cluster.client import Object
from gitops.controller.failures import StalledError
from gitops.controller.runtime.reflector import ObjectCache
from gitops.repo.credentials import Credentials

SELECTOR: Final = "poolsync.dev/secret=true"
FORGE_TOKEN: Final = "forgeToken"
WEBHOOK_SECRET: Final = "webhookSecret"

Secret = Mapping[str, str]


class Secrets(ObjectCache[Secret]):
    """A cache of the Secrets in one namespace that are labelled for poolsync."""

    def __init__(self, namespace: str, on_change: Callable[[set[str]], None]) -> None:
        super().__init__(_decoded, on_change)
        self._namespace = namespace

    def find(self, name: str | None) -> Secret:
        return self.get(self._namespace, name or "") or {}

    def require(self, name: str | None) -> Secret:
        secret = self.get(self._namespace, name) if name else {}
        if secret is None:
            raise StalledError(
                "SecretNotFound",
                f"the Secret {name} is missing, or not labelled for poolsync. Create it beside "
                f"this PoolSync, and run `kubectl label secret {name} {SELECTOR} "
                f"-n {self._namespace}`.",
            )
        return secret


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
