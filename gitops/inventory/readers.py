"""Hands each file, and each document in it, to its one reader."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Final

from gitops import terraform
from gitops.config.settings import ClusterConfig
from gitops.files.tree import Tree
from gitops.inventory.builder import Builders, PoolBuilder
from gitops.inventory.clusters import in_its_cluster
from gitops.inventory.deployed import OWN_FORMATS, DeployedPools, outranked
from gitops.inventory.field import Field
from gitops.inventory.formats import (
    aks,
    cluster_api,
    compute_class,
    eks,
    eksctl,
    gke,
    karpenter,
    kops,
    node_list,
    openshift,
)
from gitops.inventory.native import DeclaredPool, read_pool
from gitops.inventory.recognition import format_of, is_hcl, nearest_kind
from gitops.inventory.texts import documents, members
from gitops.inventory.unsupported import POOL_WORDS, may_be_pool
from gitops.model.errors import InputError, Place
from gitops.model.findings import Finding
from gitops.model.pools import NATIVE, NODES
from gitops.yamledit.documents import parse_text

_PROGRAMS: Final = {
    ".jsonnet": "`jsonnet`",
    ".cue": "`cue export`",
    ".bicep": "`az aks nodepool list`",
    ".hcl": "`terragrunt show -json`",
}
"""Files that poolsync would have to run, and what prints their pools."""

_TEMPLATES: Final = (".tpl", ".tftpl", ".tmpl", ".j2")
SUFFIXES: Final = (".yaml", ".yml", ".json", *terraform.SUFFIXES, *_TEMPLATES, *_PROGRAMS)


def _read_terraform_json(document: Field) -> Iterator[PoolBuilder | Field]:
    from gitops.inventory.formats.terraform import plans

    return plans.read(document)


_ALONE: Final[dict[str, Callable[[Field], Iterator[PoolBuilder | Field]]]] = {
    "aws": eks.read_cli,
    "az": aks.read_cli,
    "compute-class": compute_class.read,
    "config-connector": gke.read_config_connector,
    "eksctl": eksctl.read,
    "gcloud": gke.read_cli,
    "karpenter": karpenter.read,
    "openshift": openshift.read,
    "terraform-json": _read_terraform_json,
}
_TOGETHER: Final[dict[str, Callable[[Sequence[Field]], Callable[[Field], Builders]]]] = {
    "cluster-api": cluster_api.reader,
    "kops": kops.reader,
}
"""Formats whose objects refer to each other, across files too."""


class PoolReaders:
    """The readers of all pool formats, with the pools and mistakes that they have found."""

    def __init__(self, config: ClusterConfig, deployed: DeployedPools) -> None:
        self.catalog = config.catalog
        self._config = config
        self._deployed = deployed
        self.imported: list[PoolBuilder] = []
        self.declared: list[DeclaredPool] = []
        self.errors: list[InputError] = []
        self.doubts: list[Finding] = []
        self._recognised: set[str] = set()
        """The files in which a document had a known format."""
        self._autoscalers: list[Field] = []
        self._waiting: defaultdict[str, list[Field]] = defaultdict(list)

    def read(self, tree: Tree, texts: Mapping[str, str], named: Collection[str]) -> None:
        hcl = [
            f
            for f, text in texts.items()
            if f.endswith(terraform.SUFFIXES) or (f in named and is_hcl(text))
        ]
        data_files = self._read_terraform(tree, texts, hcl, named) if hcl else set()
        # A manifest that Terraform applies has been read, with its placeholders filled in.
        done = self._recognised & data_files
        for file in (file for file in texts if file not in hcl and file not in done):
            superseded = file in self._deployed.made_from
            try:
                for document in _documents(file, texts):
                    for one in members(document):
                        if not (superseded and format_of(one.value) in OWN_FORMATS):
                            self._take(one, vouched=superseded or file in data_files)
            except InputError as error:
                if not superseded and file not in data_files:
                    self.errors.append(error)
        self._read_waiting()
        self._read_deployed()
        for autoscaler in self._autoscalers:
            with self.noting():
                openshift.scale(self.imported, autoscaler)

    def drop_stand_ins(self) -> None:
        """Call this once the pools of other clusters are gone, since they replace none."""
        if any(one.unless for one in self.imported):
            real = [one.pool for one in self.imported if not one.unless]
            real += (one.pool for one in self.declared)
            self.imported = [
                b for b in self.imported if not (b.unless and any(map(b.unless, real)))
            ]

    def _read_deployed(self) -> None:
        seen = self._deployed.seen_through
        listed = [b for b in self.imported if not (b.taints_unknown and b.pool.place in seen)]
        self.imported = []
        for document in self._deployed.objects:
            self._take(document)
        self.imported = outranked(listed, self.imported)

    def _read_terraform(
        self, tree: Tree, texts: Mapping[str, str], hcl: list[str], named: Collection[str]
    ) -> set[str]:
        """Gives the other files that it read. A fleet without Terraform is spared the import."""
        from gitops.inventory.formats.terraform import configuration
        from gitops.terraform.files import ModuleFiles

        files = ModuleFiles(tree, texts, workspace=self._config.workspace)
        for found in configuration.read(files, hcl, named, self._config.is_foreign):
            if isinstance(found, Finding):
                self.doubts.append(found)
            else:
                self._take(found)
        return files.data_files

    def _take(self, found: PoolBuilder | Field | InputError, *, vouched: bool = False) -> None:
        if isinstance(found, PoolBuilder):
            self.imported.append(found)
        elif isinstance(found, InputError):
            self.errors.append(found)
        else:
            for one in members(found):
                with self.noting():
                    self._dispatch(one, vouched)

    def _dispatch(self, document: Field, vouched: bool) -> None:
        format = format_of(document.value)
        if format is None:
            if not vouched:
                _refuse_unsupported(document)
            return
        self._recognised.add(document.place.file)
        if format in (*OWN_FORMATS, "config-connector", *_TOGETHER):
            _require_name(document)
        if format == NATIVE:
            self.declared.append(read_pool(document, self.catalog))
        elif document["kind"].value == openshift.AUTOSCALER:
            self._autoscalers.append(document)
        elif format in _ALONE:
            for found in _ALONE[format](document):
                self._take(in_its_cluster(found, document, format))
        else:
            self._waiting[format].append(document)

    def _read_waiting(self) -> None:
        with self.noting():
            self.imported += node_list.read(self._waiting.pop(NODES, []), self.catalog)
        for format, objects in self._waiting.items():
            read = _TOGETHER[format](objects)
            for document in objects:
                with self.noting():
                    self.imported += (in_its_cluster(b, document, format) for b in read(document))

    @contextmanager
    def noting(self, place: Place | None = None) -> Iterator[None]:
        """One mistake does not hide the next. `place` is for one that has none."""
        try:
            yield
        except InputError as error:
            self.errors.append(error.at(place))


def _documents(file: str, texts: Mapping[str, str]) -> list[Field]:
    text = texts[file]
    stem, suffix = posixpath.splitext(file)
    if suffix in _PROGRAMS:
        printed = any(f"{stem}{ending}" in texts for ending in (".json", ".yaml", ".yml"))
        if not printed and (suffix == ".jsonnet" or POOL_WORDS.search(text)):
            raise InputError(
                f"this may make pools, and poolsync runs nothing. Save what {_PROGRAMS[suffix]} "
                f"prints as {posixpath.basename(stem)}.json beside it, or pipe that in and list "
                '"-" under pools instead.',
                Place(file),
            )
        return []
    try:
        return documents(text, Place(file))
    except InputError as error:
        other_kinds = suffix in _TEMPLATES or re.search(r"(?m)^kind: *\w+\s*$", text)
        unrelated = not POOL_WORDS.search(text) and "poolsync.dev" not in text
        if unrelated and (other_kinds or _helm_takes(text, file)):
            return []
        if re.search(r"(?m)^\s*(?:\{\{|\{%|%\{|\$\{)", text):
            way_out = (
                'It is a template: render it, and list the result or "-" under pools. List a Helm '
                "chart under releases instead."
            )
            raise InputError(
                f"this is not YAML until it is filled in. {way_out}", error.place
            ) from None
        raise


def _helm_takes(text: str, file: str) -> bool:
    """Values files get away with a key that is set twice."""
    try:
        return not any(document.has(("metadata",)) for document in parse_text(text, file))
    except InputError:
        return False


def _require_name(document: Field) -> None:
    if not document["metadata.name"].written:
        raise document["metadata.name"].error("is missing. Add it.")


def _refuse_unsupported(document: Field) -> None:
    value, file = document.value, document.place.file
    if not isinstance(value, dict):
        if file.endswith(_TEMPLATES) and not POOL_WORDS.search(document.written):
            return
        raise InputError(
            "this is not a pool in any format that poolsync reads. " + _leave_out(file),
            document.place,
        )
    kind = value["kind"] if isinstance(value.get("kind"), str) else ""
    if meant := nearest_kind(str(value.get("apiVersion")), kind):
        message = f'kind "{kind}" is not known. Did you mean {meant}?'
        raise InputError(message, document["kind"].place)
    if (sign := may_be_pool(document, kind)) is None:
        return
    if kind in ("Kustomization", "Component") or "op" in value:
        problem = (
            "this patches taints. List the kustomization under manifests, if it builds "
            "NodePools or MachineSets. Or else list what `kustomize build` prints under pools. "
            f"{_leave_out(file)}"
        )
    elif list(value) == ["nodegroups"]:
        problem = (
            "these are only the names of node groups. Save `aws eks describe-nodegroup` for each."
        )
    else:
        what = f'kind "{kind}" of {value.get("apiVersion") or "no apiVersion"}' if kind else "this"
        problem = (
            f"{what} may describe a pool, in a format that poolsync does not read. "
            f"If it does, write a Pool for it. {_leave_out(file)}"
        )
    raise InputError(problem, sign.place)


def _leave_out(file: str) -> str:
    return f'To leave the file out, add "!{file}" under pools.'
