"""What one PoolSync asks for. The CRD has validated it and filled in the defaults."""

import posixpath
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Final, Self

from gitops.cluster.client import Object, resource_path
from gitops.model.owners import PatchMode

API_VERSION: Final = "poolsync.dev/v1"
REQUESTED_AT: Final = "poolsync.dev/requested-at"

_SECONDS = {"s": 1, "m": 60, "h": 3600}


class WriteBack(StrEnum):
    """The values of `spec.writeBack`: where the controller pushes its edits."""

    NONE = "none"
    BRANCH = "branch"
    DIRECT = "direct"


@dataclass(frozen=True, slots=True)
class FleetLocation:
    """Where a fleet is in git, and which of its clusters is meant. A plan holds for only one."""

    url: str
    branch: str = "main"
    prefix: str = ""
    cluster: str | None = None


@dataclass(frozen=True, slots=True)
class ForgeHints:
    """`spec.git.forge`: what the URL alone does not tell about the forge."""

    kind: str | None = None
    api_url: str | None = None
    project: str | None = None


@dataclass(frozen=True, slots=True)
class Spec:
    """A PoolSync's spec, with the metadata that identifies the object."""

    name: str
    origin: FleetLocation
    namespace: str = ""
    uid: str = ""
    generation: int = 1
    secret: str | None = None
    signers: str | None = None
    """The Secret with the keys that may sign."""
    forge: ForgeHints = ForgeHints()
    interval: float = 60
    write_back: WriteBack = WriteBack.BRANCH
    live: PatchMode = PatchMode.UNOWNED
    halt_after: int | None = None
    admission: bool = False
    suspend: bool = False
    request: str | None = None
    """Whoever changes it asks for a fetch."""

    @classmethod
    def of(cls, pool_sync: Object) -> Self:
        metadata, spec = pool_sync["metadata"], pool_sync["spec"]
        git = spec["git"]
        folder, forge = posixpath.normpath(git["path"]), git.get("forge", {})
        prefix = "" if folder == "." else folder
        return cls(
            name=metadata["name"],
            origin=FleetLocation(
                git["url"].strip(), git["branch"], prefix, spec.get("cluster") or None
            ),
            namespace=metadata["namespace"],
            uid=metadata["uid"],
            generation=metadata["generation"],
            secret=git.get("secretRef", {}).get("name"),
            signers=git.get("verify", {}).get("secretRef", {}).get("name"),
            forge=ForgeHints(forge.get("kind"), forge.get("apiUrl"), forge.get("project")),
            interval=seconds(spec["interval"]),
            write_back=WriteBack(spec["writeBack"]),
            live=PatchMode(spec["live"]),
            halt_after=spec.get("haltAfter"),
            admission=spec["admission"],
            suspend=spec["suspend"],
            request=metadata.get("annotations", {}).get(REQUESTED_AT),
        )

    @property
    def reference(self) -> Object:
        kind = {"apiVersion": API_VERSION, "kind": "PoolSync"}
        return kind | {"namespace": self.namespace, "name": self.name, "uid": self.uid}

    @property
    def status_path(self) -> str:
        return f"{resource_path(API_VERSION, 'poolsyncs', self.namespace, self.name)}/status"


def seconds(duration: str) -> float:
    return sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\w)", duration))
