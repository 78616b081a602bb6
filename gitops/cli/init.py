"""`init`. It only ever creates files."""

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from gitops.cli.arguments import OutputFormat, OutputOption, PlanFlags
from gitops.cli.exits import OK
from gitops.cli.live_options import ContextOption, KubeconfigOption, LivePlanFlags
from gitops.cli.terminal import page_on
from gitops.config.load import load_config
from gitops.config.settings import ClusterConfig
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree
from gitops.model.errors import InputError, Place, suggest
from gitops.model.wording import listed
from gitops.onboarding.config_text import config_text
from gitops.onboarding.proposal import PoolSet, ProposedConfig
from gitops.planner.pools import plan_pools
from gitops.report.data import SCHEMA
from gitops.report.onboarding import outcome_text, pools_advice, proposal_data, proposal_text

if TYPE_CHECKING:
    from gitops.onboarding.drafts import PoolDraft
    from gitops.onboarding.unknown_kinds import SettledKinds

_CONFIG = CONFIG_NAMES[0]


@dataclass(frozen=True)
class InitFlags(PlanFlags):
    """The flags of `init`: the fleet, and the cluster to draft its pools from, if any."""

    live: Annotated[
        bool, typer.Option("--live", help="Draft Pool files and rules from the cluster.")
    ] = False
    context: ContextOption = None
    kubeconfig: KubeconfigOption = None

    def __post_init__(self) -> None:
        for flag in ("cluster", "context", "kubeconfig"):
            if getattr(self, flag) and not self.live:
                raise InputError(f"--{flag} has no effect without --live. Add that, or drop it.")

    @property
    def checking(self) -> LivePlanFlags:
        """The same fleet and cluster, for a later command."""
        return LivePlanFlags(**asdict(self))

    @property
    def folder(self) -> str:
        return f"pools/{self.cluster}/" if self.cluster else "pools/"


def init(
    drafting: InitFlags,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the files, and write none.")
    ] = False,
    output: OutputOption = OutputFormat.TEXT,
) -> int:
    """Scan the repository and write a first poolsync.yaml. Nothing is overwritten."""
    from gitops.onboarding.propose import propose

    tree = drafting.tree()
    existing = next((name for name in CONFIG_NAMES if tree.kind(name)), None)
    if existing and not drafting.live:
        raise InputError(
            "this exists already, and init never overwrites. Run `poolsync diff`, or move the "
            "file away to start again.",
            Place(existing),
        )
    proposal = None if existing else propose(tree)
    files, advice = _drafted(tree, drafting, proposal) if drafting.live else ({}, "")
    command = f"poolsync diff{drafting.repeated}"
    if proposal:
        pools = any(section.has_pools for section in proposal.sections)
        workloads = any(section.deploys for section in proposal.sections)
        if not pools and not workloads and not proposal.passed_over:
            raise InputError(
                "there are no pools, manifests or charts here. Run init in the repository that "
                "holds them, or draft pools from a cluster with `poolsync init --live`."
            )
        files = {_CONFIG: config_text(proposal), **files}
        if proposal.without_pools:
            advice = f"{advice} {pools_advice(proposal, drafting.repeated)}".strip()
        elif not workloads:
            advice = "No workloads were found. List them under manifests or releases."
            command = f"poolsync check{drafting.checking.repeated}" if drafting.live else command
    written = [] if dry_run else _create(tree, files)
    if output is OutputFormat.JSON:
        data = {"schema": SCHEMA, "findings": [], "edits": [], **proposal_data(proposal)}
        data |= {"files": files, "written": written, "advice": advice or None, "next": command}
        sys.stdout.write(json.dumps(data, indent=2) + "\n")
    elif dry_run:
        sys.stdout.write("---\n".join(f"# {name}\n{text}" for name, text in files.items()))
    else:
        with page_on() as page:
            if proposal:
                proposal_text(page, proposal)
            outcome_text(page, written, advice, command)
    return OK


def _drafted(
    tree: Tree, drafting: InitFlags, proposal: ProposedConfig | None
) -> tuple[dict[str, str], str]:
    """The Pool files, and what to say of them. A proposal gains their folder."""
    folder = drafting.folder
    if proposal:
        sections = {section.name: section for section in proposal.clusters or [proposal.shared]}
        section = sections[_chosen(drafting.cluster, list(sections))]
        tree = tree.edited({_CONFIG: config_text(proposal).encode(errors="surrogateescape")})
    configs = {config.name: config for config in load_config(tree).clusters}
    config = configs[_chosen(drafting.cluster, list(configs))]
    paths = [listed.path for listed in config.pools]
    drafts, settled = _drafts(tree, drafting, config)
    if proposal:
        section.rules, section.operators = settled.rules, settled.operators
    unsettled = "" if proposal else settled.advice
    if not drafts:
        return {}, f"Every node belongs to a pool that git has, so none was drafted.{unsettled}"
    advice = "A pool that has no node just now was not seen."
    if not any(folder.startswith(f"{path.rstrip('/')}/") for path in paths):
        if proposal:
            section.pools.append(PoolSet((folder,), "nodes", tuple(d.name for d in drafts), folder))
        else:
            where = f"in cluster {config.name} of" if config.name else "in"
            line = f"{folder} under pools" if paths else f"the line `pools: [{folder}]`"
            advice += f" Add {line} {where} {_CONFIG}."
    return {draft.file: draft.text for draft in drafts}, advice + unsettled


def _drafts(
    tree: Tree, drafting: InitFlags, config: ClusterConfig
) -> "tuple[list[PoolDraft], SettledKinds]":
    from gitops.cluster.client import NODES
    from gitops.cluster.connect import connect
    from gitops.onboarding.drafts import draft_pools
    from gitops.onboarding.unknown_kinds import settled_kinds

    with connect(drafting.kubeconfig, drafting.context) as client:
        nodes = list(client.items(NODES))
        settled = settled_kinds(client, config)
    if not nodes:
        raise InputError("the cluster has no nodes to draft pools from. Check the context.")
    known = plan_pools(tree, config.name, render=drafting.render_options()).clusters[0].pools
    return draft_pools(nodes, known, drafting.folder, config.catalog), settled


def _chosen(wanted: str | None, names: list[str | None]) -> str | None:
    if wanted in names:
        return wanted
    if names == [None]:
        raise InputError("there is only one cluster here. Drop --cluster.")
    if wanted is None:
        raise InputError(f"name the nodes' cluster with --cluster: there are {listed(names)}.")
    raise InputError(f'there is no cluster "{wanted}". {suggest(wanted, map(str, names))}')


def _create(tree: Tree, files: Mapping[str, str]) -> list[str]:
    """None is written if one is in the way."""
    for name in files:
        if tree.kind(name) or (tree.folder / name).is_symlink():
            raise InputError(
                "this exists already, and init never overwrites. Move it away, or see the drafts "
                "with --dry-run.",
                Place(name),
            )
    # The config comes last, so that a run which fails can be repeated.
    for name in reversed(list(files)):
        path = tree.folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", errors="surrogateescape") as file:
                file.write(files[name])
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}.", Place(name)) from None
    return list(files)
