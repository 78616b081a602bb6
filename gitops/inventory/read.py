"""Reads all the pools of one cluster."""

from collections.abc import Iterator
from dataclasses import dataclass

from gitops.catalog.catalog import Catalog, matches
from gitops.config.settings import ClusterConfig
from gitops.files.documents import Document, parse
from gitops.files.globs import find
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree
from gitops.inventory.additions import completed
from gitops.inventory.native import read_pool
from gitops.model.errors import InputError, suggest
from gitops.model.findings import Code, Finding, Severity, unreadable
from gitops.model.pools import Pool


@dataclass(frozen=True, slots=True)
class Inventory:
    pools: tuple[Pool, ...]
    findings: tuple[Finding, ...]
    files: frozenset[str]


def read_inventory(tree: Tree, config: ClusterConfig) -> Inventory:
    """The pools that can be read, and an `unreadable` finding for each mistake."""
    findings: list[Finding] = []
    files = _files(tree, config, findings)
    pools: dict[str, Pool] = {}
    for document in _documents(tree, files, findings):
        try:
            pool = _read(document, config.catalog)
            if (first := pools.setdefault(pool.name, pool)) is not pool:
                message = f"pool {pool.name} is also at {first.place}. Rename or remove one."
                raise InputError(message, pool.place)
        except InputError as error:
            findings += unreadable(error)
    if not pools and not findings:
        findings += unreadable(_no_pools(config))
    findings += [f for pool in pools.values() for f in _misdeclared(pool, config.catalog)]
    ready = (
        completed(pools[name], config.catalog, config.dedicated_from) for name in sorted(pools)
    )
    return Inventory(tuple(ready), tuple(findings), frozenset(files))


def _files(tree: Tree, config: ClusterConfig, findings: list[Finding]) -> list[str]:
    files: list[str] = []
    for mention in config.pools:
        try:
            if not mention.optional or tree.kind(mention.path):
                files += find(tree, mention.path)
        except InputError as error:
            findings += unreadable(error.at(mention.place))
    return [file for file in dict.fromkeys(files) if file not in CONFIG_NAMES]


def _documents(tree: Tree, files: list[str], findings: list[Finding]) -> Iterator[Document]:
    for file in files:
        try:
            documents = parse(tree.read(file), file, literal=True)
        except InputError as error:
            findings += unreadable(error)
        else:
            yield from (document for document in documents if document.value is not None)


def _read(document: Document, catalog: Catalog) -> Pool:
    kind = document.get(("kind",))
    if isinstance(kind, str) and kind != "Pool":
        hint = suggest(kind, ["Pool"])
        way_out = hint if hint.endswith("?") else "Move it out of the paths under pools."
        message = f'kind "{kind}" is not a pool that poolsync reads. {way_out}'
        raise InputError(message, document.place(("kind",)))
    return read_pool(document, catalog)


def _no_pools(config: ClusterConfig) -> InputError:
    where = ", ".join(mention.path for mention in config.pools)
    return InputError(
        f"there is no pool in {where}. Describe each node pool there in a file of kind Pool."
        if where
        else "no pools are listed. Name their files or folders, as in pools: [pools/].",
        config.place,
    )


def _misdeclared(pool: Pool, catalog: Catalog) -> Iterator[Finding]:
    for taint in pool.taints:
        if taint in pool.startup_taints:
            problem = "both under taints and under startupTaints. Keep one"
        elif matches(taint.key, catalog.providers.startup_taints):
            problem = "under taints, but it is removed at start-up. Move it to startupTaints"
        else:
            continue
        message = f"Pool {pool.name} has {taint} {problem}."
        yield Finding(
            Code.STARTUP_TAINT, Severity.WARNING, message, None, (pool.name,), (taint,), pool.place
        )
