"""Goes over a repository once, and sorts its files by what they may be."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Final

from gitops.files.globs import YAML_SUFFIXES
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import FileKind, Tree, join
from gitops.inventory.recognition import pool_format
from gitops.model.errors import InputError
from gitops.model.urls import identity
from gitops.onboarding.proposal import SkipReason
from gitops.repo.git import Git
from gitops.repo.repository import remote_urls
from gitops.sources.discovery.graph import DeployGraph
from gitops.sources.discovery.named_paths import graph_of
from gitops.sources.kinds import SourceKind, kind_of_file
from gitops.sources.layout import Layout, strings_under
from gitops.terraform import CODE_SUFFIXES, VARIABLE_SUFFIXES

CLUSTER_FOLDERS: Final = ("clusters", "environments", "envs", "env", "overlays")
"""Each folder in one of these is named after a cluster. The first is the surest sign."""
BASES: Final = frozenset(("base", "bases", "components"))
COMMON: Final = BASES | {"common", "shared", "global", "all", "default", "defaults"}
"""Folders for what several clusters share."""
KUSTOMIZE: Final = (SourceKind.KUSTOMIZATION, SourceKind.COMPONENT)
ENVIRONMENT: Final = re.compile(
    r"(?i)prod(uction)?|prd|(pre|non)-?prod|stag(e|ing)|stg|dev(elopment)?|test(ing)?|qa|uat"
    r"|integration|sandbox"
)
_ASIDE: Final = re.compile(
    r"(?i)examples?|samples?|tests?|testdata|fixtures|e2e|docs?|website|hack|benchmarks?"
    r"|archived?|deprecated|vendor|third[_-]party|node_modules|venv|templates"
)
_CLUSTER_SIGNS: Final = ("flux-system", "kustomization.yaml", "helmfile.yaml")
_PATCH_KEYS: Final = ("patches", "patchesStrategicMerge", "patchesJson6902")
_OBJECT: Final = re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?(?:["']?apiVersion|\s*[\[{]\s*"|\{\w)""")
_PROGRAM: Final = re.compile(rb"eksctl|ClusterConfig|[nN]ode_?(?:[gG]roup|[pP]ool)s|NodePool")


@dataclass(slots=True)
class Scan(Layout):
    """All that `init` found in a repository, sorted by what it may be."""

    pools: dict[str, str] = field(default_factory=dict)
    """Each file's format."""
    terraform: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    """YAML that is no Kubernetes object, and so may be a chart's values."""
    passed_over: dict[str, SkipReason] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)
    """By git."""
    graph: DeployGraph = field(default_factory=lambda: DeployGraph({}))

    def named_by(self, path: str) -> list[str]:
        """The files and charts that a file or a chart names itself."""
        return [str(node) for node in self.graph.edges.get(path, ())]


def scan(tree: Tree) -> Scan:
    root = tree.store.root or tree.folder
    found = Scan(tree, frozenset(map(identity, remote_urls(root))))
    if (root / ".git").exists():
        git = Git(tree.folder)
        listing = git.attempt("ls-files", "-oiz", "--exclude-standard", "--directory")
        found.ignored = {name.rstrip("/") for name in listing.fields}
    paths = ["."] if tree.kind("Chart.yaml") else _walked(found)
    met: set[str] = set()
    while paths:
        for path in paths:
            met.add(path)
            try:
                _sort(found, path)
            except InputError:
                found.passed_over[path] = SkipReason.UNOPENED
        found.graph = graph_of(found)
        # What is deployed is no example or test, whatever its folder is called.
        named = {path for node in met for path in found.named_by(node)} - met
        paths = sorted(
            p for p in named if not found.passed_over.keys().isdisjoint(folders_above(f"{p}/"))
        )
    return found


def folders_above(path: str) -> list[str]:
    """Each with its slash."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def folder_of(path: str) -> str:
    return posixpath.dirname(path.rstrip("/")) or "."


def is_below(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder.rstrip('/')}/")


def files_below(
    found: Scan, folder: str, is_skipped: Callable[[str, list[str]], bool]
) -> Iterator[str]:
    """`is_skipped` is asked about each folder, with the names beside it."""
    tree = found.tree
    names = [n for n in tree.children(folder) if not n.startswith(".") and n not in CONFIG_NAMES]
    for path in (join(folder, name) for name in names):
        try:
            # What a link leads to is met under its own name.
            if path in found.ignored or tree.resolve(path) != path:
                continue
            if tree.kind(path) is FileKind.FILE:
                yield path
            elif tree.kind(path) is FileKind.FOLDER and not is_skipped(path, names):
                yield from files_below(found, path, is_skipped)
        except InputError:
            found.passed_over[path] = SkipReason.UNOPENED


def _walked(found: Scan) -> list[str]:
    """The files and the charts."""
    charts = []

    def is_skipped(folder: str, siblings: list[str]) -> bool:
        if aside := _is_aside(found.tree, folder, siblings):
            found.passed_over[f"{folder}/"] = SkipReason.ASIDE
        elif found.tree.kind(join(folder, "Chart.yaml")):
            charts.append(folder)
        return aside or folder in charts

    return [*files_below(found, ".", is_skipped), *charts]


def _is_aside(tree: Tree, path: str, siblings: list[str]) -> bool:
    """A `test` is a cluster among clusters, beside a `prod`, or beside a folder that is like it."""
    *above, name = path.split("/")
    if ENVIRONMENT.fullmatch(name):
        others = [one for one in siblings if one != name and one not in BASES]
        signs = [sign for sign in _CLUSTER_SIGNS if tree.kind(join(path, sign))]
        alike = (tree.kind("/".join((*above, one, sign))) for one in others for sign in signs)
        if {*above} & {*CLUSTER_FOLDERS} or any(map(ENVIRONMENT.fullmatch, others)) or any(alike):
            return False
    named_cluster = bool({*above[-1:]} & {*CLUSTER_FOLDERS}) and name != "templates"
    return bool(_ASIDE.fullmatch(name)) and not named_cluster


def _sort(found: Scan, file: str) -> None:
    tree = found.tree
    if tree.kind(file) is FileKind.FOLDER:
        found.charts.append(file)
        found.values += found.values_of(file)
    elif file.endswith(VARIABLE_SUFFIXES):
        found.variables.append(file)
    elif file.endswith(CODE_SUFFIXES):
        found.terraform.append(file)
        if format := pool_format(tree.read(file), file):
            found.pools[file] = format
    elif file.endswith(".jsonnet"):
        printed = any(tree.kind(file.removesuffix(".jsonnet") + s) for s in YAML_SUFFIXES)
        if not printed and _PROGRAM.search(file.encode() + tree.read(file)):
            found.passed_over[file] = SkipReason.PROGRAM
    elif file.endswith((*YAML_SUFFIXES, ".gotmpl", "Kustomization")):
        data = tree.read(file)
        if format := pool_format(data, file):
            found.pools[file] = format
        entry = kind_of_file(file, data)
        if entry is SourceKind.MANIFEST and not _OBJECT.search(data):
            entry = None  # Values may hold whole objects.
        if entry:
            found.add(file, entry)
            found.patches.update(_patches(found, file) if entry in KUSTOMIZE else ())
        elif not format and file.endswith((".yaml", ".yml")):
            found.values.append(file)


def _patches(found: Scan, file: str) -> Iterator[str]:
    lists = [{key: body.get(key) for key in _PATCH_KEYS} for body in found.objects(file) or ()]
    for path in strings_under((*_PATCH_KEYS, "path"), lists):
        yield posixpath.normpath(join(folder_of(file), path))
