"""A chart held in memory, with its subcharts."""

import hashlib
import io
import json
import posixpath
import re
import tarfile
import zlib
from collections import UserDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Final
from urllib.parse import urljoin, urlsplit

from gitops.model.errors import InputError
from gitops.yamledit.documents import parse

MAX_CHART_BYTES: Final = 100 * 2**20
SCHEMA: Final = "values.schema.json"

_SCHEMA_URL = f"file:///{SCHEMA}"
_LINKS = ("$ref", "$dynamicRef", "$recursiveRef", "$schema")
_BUILT_IN = re.compile(r"https?://json-schema\.org/")


class _Packed(UserDict[str, bytes]):
    """The files of an archive. With its renders in the cache, it is never opened."""

    def __init__(self, archive: bytes, origin: str) -> None:
        self._archive, self._origin = archive, origin

    @cached_property
    def data(self) -> dict[str, bytes]:  # type: ignore[override]
        files, size, origin = {}, 0, self._origin
        try:
            with tarfile.open(fileobj=io.BytesIO(self._archive), mode="r:gz") as tar:
                for member in tar:
                    if (size := size + member.size + tarfile.BLOCKSIZE) > MAX_CHART_BYTES:
                        raise too_large(origin)
                    if member.isfile() and (content := tar.extractfile(member)):
                        below = member.name.replace("\\", "/").partition("/")[2]
                        files[posixpath.normpath(below)] = content.read()
        except (tarfile.TarError, OSError, EOFError, zlib.error) as error:
            raise InputError(f"{origin} is not a packaged chart: {error}.") from error
        if "Chart.yaml" not in files:
            raise InputError(f"{origin} is not a packaged chart: it holds no Chart.yaml.")
        return files


@dataclass(frozen=True, eq=False)
class Chart:
    """A Helm chart: its files, and what they say."""

    files: Mapping[str, bytes]
    origin: str
    """Its folder or archive in the tree, or else its reference."""
    archive: bytes | None = None
    inputs: frozenset[str] = frozenset()
    """The files of the tree that it was made from."""

    @classmethod
    def unpacked(cls, archive: bytes, origin: str) -> "Chart":
        return cls(_Packed(archive, origin), origin, archive)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.archive or b"")
        for name, content in sorted(() if self.archive else self.files.items()):
            digest.update(b"%s\0%d\0" % (name.encode(errors="replace"), len(content)))
            digest.update(content)
        return digest.hexdigest()

    def mapping(self, name: str) -> dict[str, Any]:
        """One of its YAML files, or nothing."""
        documents = parse(self.files.get(name, b""), f"{self.origin}/{name}")
        return next((d.value for d in documents if isinstance(d.value, dict)), {})

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return self.mapping("Chart.yaml")

    @property
    def name(self) -> str:
        return str(self.metadata.get("name", ""))

    @cached_property
    def values(self) -> dict[str, Any]:
        return self.mapping("values.yaml")

    @cached_property
    def dependencies(self) -> list[dict[str, Any]]:
        listed = self.metadata.get("dependencies")
        listed = listed or self.mapping("requirements.yaml").get("dependencies")
        return [d for d in listed if isinstance(d, dict)] if isinstance(listed, list) else []

    @cached_property
    def vendored(self) -> list["Chart"]:
        """The charts in its `charts` folder."""
        charts: list[Chart] = []
        folders: dict[str, dict[str, bytes]] = {}
        for name, content in self.files.items():
            top, _, below = name.partition("/")
            child, _, inner = below.partition("/")
            if top != "charts" or child.startswith(("_", ".")):
                continue
            if inner:
                folders.setdefault(child, {})[inner] = content
            elif child.endswith(".tgz"):
                charts.append(Chart.unpacked(content, f"{self.origin}/{name}"))
        nested = (Chart(files, f"{self.origin}/charts/{child}") for child, files in folders.items())
        return [*charts, *(chart for chart in nested if "Chart.yaml" in chart.files)]

    @cached_property
    def subcharts(self) -> list[tuple[str, "Chart"]]:
        """Each under the key of its values, which is its alias if it has one."""
        subcharts = []
        for chart in self.vendored:
            aliases = [d.get("alias") for d in self.dependencies if d.get("name") == chart.name]
            subcharts += [(str(alias or chart.name), chart) for alias in aliases or [None]]
        return subcharts

    @cached_property
    def schema(self) -> Any:
        try:
            return json.loads(self.files.get(SCHEMA, b"{}"))
        except (ValueError, RecursionError):
            # Helm reads no reference of a schema that is not JSON, and has its own words for it.
            return {}

    def schema_references(self) -> Iterator[tuple["Chart", str]]:
        """The absolute URLs, outside the schemas themselves, that Helm would load to validate."""
        for url in self._outside_references:
            yield self, url
        for chart in self.vendored:
            yield from chart.schema_references()

    @cached_property
    def _outside_references(self) -> list[str]:
        inside, wanted = {_SCHEMA_URL}, set[str]()
        pending = [(self.schema, _SCHEMA_URL)]
        while pending:
            node, base = pending.pop()
            if isinstance(node, list):
                pending += [(child, base) for child in node]
            elif isinstance(node, dict):
                if isinstance(identity := node.get("$id"), str):
                    inside.add(base := _resolved(base, identity))
                links = (node.get(keyword) for keyword in _LINKS)
                wanted.update(_resolved(base, link) for link in links if isinstance(link, str))
                pending += [(child, base) for child in node.values()]
        return sorted(url for url in wanted - inside if not _BUILT_IN.match(url))

    @cached_property
    def remote_schema(self) -> bool:
        return any(urlsplit(url).scheme != "file" for _, url in self.schema_references())

    def write(self, folder: Path) -> Path:
        """Writes it out for Helm, and gives the path to name it by."""
        files = {"chart.tgz": self.archive} if self.archive else self.files
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / "chart.tgz" if self.archive else folder


def too_large(origin: str) -> InputError:
    limit = f"{MAX_CHART_BYTES // 2**20} MiB"
    return InputError(f"chart {origin} is larger than {limit}. List its data in .helmignore.")


def _resolved(base: str, link: str) -> str:
    link = link.partition("#")[0]
    try:
        return urljoin(base, link) if link else base
    except ValueError:
        return f"unknown:{base}"
