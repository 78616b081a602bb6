"""Stages a generator of ConfigMaps or Secrets, so that each key leads back to its file."""

import base64
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from gitops.model.edits import INSIDE, KeyPath
from gitops.model.errors import InputError
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.stage import MARK, Stage
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Origin, Resource, why_read_only
from gitops.yamledit.documents import parse

_PLAIN = ("name", "namespace", "behavior", "literals", "type")
_OTHERS = ("files", "envs", "env", "options", "apiVersion", "kind", "metadata")
_LITERAL = ReadOnly(
    Cause.ASSIGNED, "The values are a literal of a generator. Move them to a file that it lists."
)


def generator(
    stage: Stage,
    obj: Resource,
    at: KeyPath,
    stage_file: Callable[[str], tuple[bytes, Location, str]],
    *,
    secret: bool,
) -> dict[str, Any]:
    given = Resource(fields.known(obj, at, (*_PLAIN, *_OTHERS)), (obj.setter(*at),))
    own = replace(obj.setter(*at), read_only=_LITERAL, merges=True)
    origins, read = [own], set(obj.files)
    for literal in map(str, given.sequence("literals")):
        key, _, value = literal.partition("=")
        origins.append(replace(own, mount=("data", key), merges=False))
        stage.secrets += [value] if secret and value else []
        stage.generated += _printed(value.encode(errors="replace"), secret)
        stage.generated += _printed(value[1:-1].encode(errors="replace"), secret)  # If in quotes.

    files = []
    for entry in map(str, given.sequence("files")):
        key, _, path = entry.partition("=") if "=" in entry else ("", "", entry)
        key = key or posixpath.basename(path)
        data, file, staged = stage_file(path)
        files.append(f"{key}={staged}")
        stage.generated += _printed(data, secret)
        read |= file.files
        if re.search(r"\.ya?ml\b|values", f"{key} {path}"):
            origins += _held(data, file, key)

    envs = []
    for path in (*given.sequence("envs"), *filter(None, [given.get("env")])):
        data, file, staged = stage_file(str(path))
        envs.append(staged)
        read |= file.files
        stage.secrets += data.decode(errors="replace").split() if secret else []
        for name, _, text in (line.lstrip().partition(b"=") for line in data.splitlines()):
            stage.generated += (name.decode(errors="replace"), *_printed(text, secret))

    options = fields.known(
        given, ("options",), ("labels", "annotations", "disableNameSuffixHash", "immutable")
    )
    annotations = given.mapping("options", "annotations")
    options["annotations"] = annotations | {stage.tag(tuple(origins), frozenset(read)): MARK}
    return fields.picked(given.body, *_PLAIN) | {"files": files, "envs": envs, "options": options}


def _printed(value: bytes, secret: bool) -> Iterator[str]:
    """A value as kustomize prints it: as text, or in lines of base64."""
    yield (text := value.decode(errors="replace"))
    if secret or "\N{REPLACEMENT CHARACTER}" in text:
        lines = re.findall(".{1,70}", base64.b64encode(value).decode())
        yield "\n".join(lines) + "\n" * (len(lines) > 1)


def _held(data: bytes, file: Location, key: str) -> list[Origin]:
    try:
        documents = parse(data, str(file))
    except InputError:
        return []  # Any text may go into a ConfigMap. A release that reads it will complain.
    document = next((d for d in documents if d.value is not None), documents[0])
    return [Origin(document, (), ("data", key, INSIDE), why_read_only(documents, file.read_only))]
