"""The options that commands share, declared once."""

import dataclasses
import functools
import inspect
import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gitops.cli.terminal import progress_line
from gitops.files.root import open_tree
from gitops.files.tree import FileStore, Tree
from gitops.model.errors import InputError
from gitops.model.plan import Plan
from gitops.model.secrets import scrubbed
from gitops.planner import Options, make_plan
from gitops.render.renderer import RenderOptions


class OutputFormat(StrEnum):
    """The choices of `--output` for a command that prints only text or JSON."""

    TEXT = "text"
    JSON = "json"


OUTPUT = typer.Option("--output", "-o", help="How to print the result.", case_sensitive=False)
OutputOption = Annotated[OutputFormat, OUTPUT]
Prune = Annotated[
    bool, typer.Option("--prune", help="Remove the marked entries that no pool needs.")
]


@dataclass(frozen=True)
class FleetFlags:
    """The flags that say which fleet a command works on."""

    directory: Annotated[
        Path | None,
        typer.Option("-C", "--directory", metavar="DIR", help="Run as if started in DIR."),
    ] = None
    cluster: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this cluster of the config.")
    ] = None

    def tree(self) -> Tree:
        return open_tree(self.directory or Path())

    @property
    def repeated(self) -> str:
        """The options that a suggested command must repeat."""
        given = {"-C": self.directory, "--cluster": self.cluster}
        return "".join(f" {flag} {shlex.quote(str(v))}" for flag, v in given.items() if v)


@dataclass(frozen=True)
class RenderFlags:
    """The flags that say how charts are rendered."""

    helm: Annotated[
        str, typer.Option(metavar="PROGRAM", envvar="POOLSYNC_HELM", help="The Helm to run.")
    ] = "helm"
    timeout: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0.1,
            envvar="POOLSYNC_TIMEOUT",
            help="How long one render may take.",
        ),
    ] = 30
    chart_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HOST",
            envvar="POOLSYNC_CHART_HOSTS",
            help="Pull charts only from hosts that match this glob. Repeatable.",
        ),
    ] = None
    no_cache: Annotated[
        bool,
        typer.Option(
            "--no-cache",
            envvar="POOLSYNC_NO_CACHE",
            help="Render everything again, and remember nothing of it.",
        ),
    ] = False

    def render_options(self) -> RenderOptions:
        hosts = tuple(host for given in self.chart_host or () for host in given.split(","))
        return RenderOptions(self.helm, self.timeout, hosts, remember=not self.no_cache)


@dataclass(frozen=True)
class PlanFlags(RenderFlags, FleetFlags):
    """The flags of a command that makes a plan from the repository."""

    mirror: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL=PATH",
            envvar="POOLSYNC_MIRRORS",
            help="Take this repository from a local checkout. -C does not move PATH. Repeatable.",
        ),
    ] = None

    @property
    def repeated(self) -> str:
        mirrors = (f"{scrubbed(url)}={path}" for url, path in self.mirrors().items())
        return super().repeated + "".join(f" --mirror {shlex.quote(one)}" for one in mirrors)

    def mirrors(self) -> dict[str, Path]:
        found = {}
        for given in self.mirror or ():
            # A password or a token may hold "=".
            parts = re.fullmatch(r"((?:\w+://[^/]*@)?+[^=]+?)\s*=\s*(.+)", given.strip())
            if not parts:
                raise InputError(
                    f'--mirror "{scrubbed(given)}" is not URL=PATH. Write it like '
                    "https://git.example.com/infra=../infra"
                )
            found[parts[1]] = Path(os.path.expanduser(parts[2]))  # noqa: PTH111 (pathlib's raises)
        return found

    def plan(self, tree: Tree, *, prune: bool = False) -> Plan:
        return self.offline(tree, prune)

    def plan_with(self, tree: Tree, mirrors: Mapping[str, FileStore]) -> Plan:
        """With some of the mirrors as they are at a commit."""
        return self.offline(tree, False, Options(mirrors=mirrors))

    def offline(self, tree: Tree, prune: bool, seen: Options | None = None) -> Plan:
        """`seen` holds what a live cluster adds to the files."""
        options = replace(seen or Options(), cluster=self.cluster, prune=prune)
        options = replace(options, mirrors={**self.mirrors(), **options.mirrors})
        with progress_line() as progress:
            return make_plan(
                tree, replace(options, render=self.render_options(), progress=progress)
            )


def spread(command: Callable[..., int]) -> Callable[..., None]:
    """Makes an option of each field of a dataclass parameter, and an exit code of the result."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in parameters.items() if dataclasses.is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p for name, p in parameters.items() if name not in groups]
    flat += [p for group in fields.values() for p in group.values()]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        made = {n: group(**{f: given.pop(f) for f in fields[n]}) for n, group in groups.items()}
        raise typer.Exit(command(**made, **given))

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
