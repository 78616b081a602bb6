"""Reads all the pools of one cluster."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Final, TextIO

from gitops.catalog.catalog import Catalog, matches
from gitops.config.settings import ClusterConfig, ListedPath
from gitops.files.encryption import without_ciphertext
from gitops.files.exclusions import excluded
from gitops.files.globs import find
from gitops.files.limits import MAX_FILE_BYTES
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import FileKind, Tree
from gitops.inventory.builder import PoolBuilder
from gitops.inventory.clusters import near_misses, of_other_clusters
from gitops.inventory.deployed import DeployedPools
from gitops.inventory.prices.lookup import Prices
from gitops.inventory.provider_defaults import completed, is_fargate
from gitops.inventory.readers import SUFFIXES, PoolReaders
from gitops.model.errors import InputError, Place
from gitops.model.findings import Code, Finding, Severity, unjudged, unreadable
from gitops.model.pools import NATIVE, Pool
from gitops.model.wording import listed
from gitops.terraform import CODE_SUFFIXES, VARIABLE_SUFFIXES
from gitops.terraform.listing import is_among, without_link_targets
from gitops.yamledit.text import decode

STDIN: Final = "-"
_STDIN_NAME: Final = "<stdin>"
_OWN_NAMES: Final = ("karpenter", "compute-class")
_EMPTY: Final = re.compile(r"(?:\s|(?:#|//).*+|---|\.\.\.|\{\s*\}|\[\s*\]|null)*+")
_WITH_STARTUP_TAINTS: Final = (NATIVE, "karpenter")
"""The formats that have a place for them. Elsewhere they can only stand among the others."""


@dataclass(frozen=True, slots=True)
class Inventory:
    """The pools of one cluster, and the findings that came of reading them."""

    pools: tuple[Pool, ...]
    findings: tuple[Finding, ...]
    files: frozenset[str] = frozenset()
    """Those that the config lists under `pools`."""
    left_out: frozenset[str] = frozenset()
    """Those that it names after `!`."""
    clusters: tuple[str, ...] = ()
    """Those that the pools name."""


def read_inventory(
    tree: Tree, config: ClusterConfig, deployed: DeployedPools | None = None
) -> Inventory:
    """The pools that can be read, and an `unreadable` finding for each mistake."""
    deployed = deployed or DeployedPools()
    readers = PoolReaders(config, deployed)
    errors, missed_before = readers.errors, set(tree.absent)
    files, named, left_out = _files(tree, (*config.pools, *config.foreign_pools), readers)
    texts = _texts(tree, files, readers)
    readers.read(tree, texts, named)
    doubts = [*_without_pools(config, readers, texts), *_submodules(tree, config, left_out)]
    doubts += readers.doubts
    with readers.noting():
        if others := of_other_clusters(readers.imported, config):
            own = tuple(mention for mention in config.pools if not mention.shared)
            _leave_out(readers, others, own_files=_files(tree, own, readers)[0])
            doubts += near_misses(others, config)
    readers.drop_stand_ins()
    builders = _by_name(readers, deployed)
    # A reader may have gone on without a file, as Terraform's `file` does.
    errors += (error for place, error in tree.absent.items() if place not in missed_before)
    if not builders and not errors:
        errors.append(_no_pools(config))
    builders |= _profiles(readers, builders)
    prices = Prices.read(tree, config.prices, errors)
    findings = [finding for error in errors for finding in unreadable(error)]
    findings += _empty(file for file in named & texts.keys() if _EMPTY.fullmatch(texts[file]))
    findings += () if errors else doubts
    pools = []
    for name, builder in sorted(builders.items()):
        findings += (
            *_unread(name, builder),
            *(replace(warning, pools=(name,)) for warning in builder.warnings),
            *_misdeclared(builder.pool, config.catalog),
        )
        try:
            pool = completed(builder.pool, config.catalog, config.dedicated_from, prices)
        except InputError as error:  # A provider makes a taint of some labels.
            findings += unreadable(InputError(f"pool {name}: {error.message}", builder.pool.place))
            continue
        if name != pool.name or builder.taints_unknown != pool.taints_unknown:
            pool = replace(pool, name=name, taints_unknown=builder.taints_unknown)
        pools.append(pool)
    clusters = sorted({one.pool.cluster for one in readers.imported if one.pool.cluster})
    return Inventory(tuple(pools), tuple(findings), frozenset(files), left_out, tuple(clusters))


def _files(
    tree: Tree, mentions: tuple[ListedPath, ...], readers: PoolReaders
) -> tuple[list[str], set[str], frozenset[str]]:
    """All of them, those that are named outright, and those that a `!` leaves out."""
    files: list[str] = []
    named, left_out = set(), set(CONFIG_NAMES)
    for mention in (mention for mention in mentions if mention.path.startswith("!")):
        with readers.noting(mention.place):
            left_out.update(excluded(tree, mention.path[1:], SUFFIXES, CODE_SUFFIXES))

    def is_left_out(name: str) -> bool:
        return tree.resolve(name) in left_out

    for mention in (mention for mention in mentions if not mention.path.startswith("!")):
        with readers.noting(mention.place):
            if mention.path == STDIN:
                files.append(_STDIN_NAME)
            elif not mention.optional or tree.kind(mention.path):
                files += find(tree, mention.path, SUFFIXES, is_left_out, CODE_SUFFIXES)
            if mention.path == STDIN or tree.kind(mention.path) is FileKind.FILE:
                named.add(files[-1])
    # Another repository may have a config of its own.
    pool_files = (f for f in files if f in named or posixpath.basename(f) not in CONFIG_NAMES)
    kept = [file for file in dict.fromkeys(pool_files) if not is_among(tree, file, left_out)]
    return without_link_targets(tree, kept), named, frozenset(left_out.difference(CONFIG_NAMES))


def _texts(tree: Tree, files: list[str], readers: PoolReaders) -> dict[str, str]:
    texts = {}
    for file in files:
        with readers.noting():
            data = _piped(sys.stdin) if file == _STDIN_NAME else tree.read(file)
            texts[file] = decode(without_ciphertext(data), file)
    return texts


@cache
def _piped(stdin: TextIO | None) -> bytes:
    """It can be read only once, and every cluster and revision must get the same."""
    data = b"" if stdin is None or stdin.isatty() else stdin.buffer.read(MAX_FILE_BYTES + 1)
    if not data.strip():
        message = (
            "nothing was piped in. Pipe the pools in, as in `jsonnet x.jsonnet | poolsync ...`."
        )
        raise InputError(message, Place(_STDIN_NAME))
    return data


def _empty(files: Iterable[str]) -> Iterator[Finding]:
    for file in sorted(file for file in files if not file.endswith(VARIABLE_SUFFIXES)):
        message = "This file is listed under pools, and is empty. Fill it in, or stop listing it."
        yield unjudged(message, Place(file))


def _without_pools(
    config: ClusterConfig, readers: PoolReaders, files: Iterable[str]
) -> Iterator[Finding]:
    """Pools that move within another repository leave no trace in the fleet's own history."""
    for entry, folder in zip(config.pool_repositories, config.foreign_folders, strict=False):
        places = (
            str(one.pool.place) for those in (readers.imported, readers.declared) for one in those
        )
        # Variables may be for a module of the fleet's own.
        sources = (*places, *(file for file in files if file.endswith(VARIABLE_SUFFIXES)))
        if not any(folder == "." or source.startswith(f"{folder}/") for source in sources):
            where = f"{listed(entry.paths)} of {folder}"
            yield unjudged(f"There is no pool in {where}. Correct the path.", entry.place)


def _submodules(tree: Tree, config: ClusterConfig, left_out: Collection[str]) -> Iterator[Finding]:
    """Those of another repository that a reader went on without. The fleet cannot mend them."""
    for place in [place for place in tree.absent if config.is_foreign(place.file)]:
        del tree.absent[place]
        if place.file not in left_out:
            top = next(top for top in config.foreign_folders if place.file.startswith(f"{top}/"))
            yield unjudged(
                "The pools' code uses this submodule, which was not read. If it makes pools, name "
                "a checkout that has it with --mirror, or write a Pool for each. Otherwise add "
                f'"!{place.file.removeprefix(f"{top}/")}" to the path of that repository.',
                place,
            )


def _leave_out(
    readers: PoolReaders, others: Collection[PoolBuilder], own_files: Collection[str]
) -> None:
    """With the Pools that only add to them. One in the cluster's own files is a mere namesake."""
    readers.imported = [one for one in readers.imported if one not in others]
    gone = {one.pool.name for one in others} - {one.pool.name for one in readers.imported}
    readers.declared = [
        one
        for one in readers.declared
        if one.pool.name not in gone or (one.pool.place and one.pool.place.file in own_files)
    ]


def _by_name(readers: PoolReaders, deployed: DeployedPools) -> dict[str, PoolBuilder]:
    namesakes: defaultdict[str, list[PoolBuilder]] = defaultdict(list)
    imported = (one for one in readers.imported if one.pool.namespaces is None)
    # Rules and Pools know a listed pool by its name, so one that is only deployed gives way.
    for builder in sorted(imported, key=lambda builder: deployed.adds(builder.pool)):
        name = builder.pool.name
        gives_way = name in namesakes and deployed.adds(builder.pool)
        those = namesakes[f"{builder.pool.format}/{name}" if gives_way else name]
        if builder.taints_unknown or builder.pool not in (other.pool for other in those):
            those.append(builder)
    builders: dict[str, PoolBuilder] = {}
    for name, those in namesakes.items():
        owners = _owners(those)
        for owner, builder in zip(owners, those, strict=True):
            full_name = f"{owner}/{name}" if len(set(owners)) > 1 else name
            if (first := builders.setdefault(full_name, builder)) is not builder:
                readers.errors.append(_twice(builder.pool, first.pool))
    seen: dict[str, Pool] = {}
    for declared in readers.declared:
        pool = declared.pool
        if (earlier := seen.setdefault(pool.name, pool)) is not pool:
            readers.errors.append(_twice(pool, earlier))
        elif pool.name in builders:
            declared.add_to(builders[pool.name])
        elif pool.name in namesakes:
            choices = listed(name for name in builders if name.endswith(f"/{pool.name}"))
            message = f"the pools {choices} share this name. Use the full name of one."
            readers.errors.append(InputError(message, pool.place))
        else:
            builders[pool.name] = PoolBuilder(pool)
    return builders


def _profiles(readers: PoolReaders, pools: dict[str, PoolBuilder]) -> dict[str, PoolBuilder]:
    """Fargate profiles have names of their own, so one gives way to a node pool of its name."""
    profiles: dict[str, PoolBuilder] = {}
    for builder in readers.imported:
        name, namespaces = builder.pool.name, builder.pool.namespaces
        if namespaces is None or (name in pools and is_fargate(pools[name].pool)):
            continue
        first = profiles.setdefault(f"fargate/{name}" if name in pools else name, builder)
        first.set(namespaces=tuple(sorted({*(first.pool.namespaces or ()), *namespaces})))
    return profiles


def _owners(namesakes: list[PoolBuilder]) -> list[str]:
    """Karpenter and the cloud each have their own names, and both like "default"."""
    makers = [builder.maker for builder in namesakes if builder.maker]
    if len(set(makers)) == len(namesakes):
        return makers
    pools = (builder.pool for builder in namesakes)
    return [p.format if p.format in _OWN_NAMES else p.provider or p.format for p in pools]


def _twice(pool: Pool, first: Pool) -> InputError:
    way_out = "Rename or remove one."
    if pool.format != NATIVE:
        way_out = "List only one of the two, or give each cluster its own under clusters."
    return InputError(f"pool {pool.name} is also at {first.place}. {way_out}", pool.place)


def _unread(name: str, builder: PoolBuilder) -> Iterator[Finding]:
    for error in builder.errors:
        yield from (replace(finding, pools=(name,)) for finding in unreadable(error))
    for unknown, place in builder.doubts[:1]:
        way_out = "List them all in a Pool of the same name, which adds to this one"
        if builder.pool.format == "terraform" and unknown.settable:
            way_out = "Name its .tfvars file under pools, or list them all in a Pool of that name"
        yield Finding(
            Code.UNREADABLE,
            Severity.ERROR,
            f"the taints of pool {name} are not known: {unknown.why}. {way_out}.",
            pools=(name,),
            place=place,
            snippet=(
                f'apiVersion: poolsync.dev/v1\nkind: Pool\nmetadata: {{name: "{name}"}}\n'
                "spec:\n  taints: [KEY=VALUE:EFFECT]  # or [] if it has none\n"
            ),
        )


def _no_pools(config: ClusterConfig) -> InputError:
    mentions = (*config.pools, *config.foreign_pools)
    where = ", ".join(mention.path for mention in mentions)
    if where and all(mention.optional for mention in mentions):
        return InputError(
            f"there is no poolsync.yaml here, and no pool in {where}. In the fleet's repository, "
            "run `poolsync init`, which finds the pools and workloads."
        )
    return InputError(
        f"there is no pool in {where}. List the files that define the node pools, "
        "or describe each in a file of kind Pool."
        if where
        else "no pools are listed. Name their files or folders, as in pools: [pools/].",
        config.place,
    )


def _misdeclared(pool: Pool, catalog: Catalog) -> Iterator[Finding]:
    for taint in pool.taints if pool.format in _WITH_STARTUP_TAINTS else ():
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
