"""`controller`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli.arguments import RenderFlags
from gitops.model.errors import InputError


class LogLevel(StrEnum):
    """The choices of `--log-level`."""

    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def controller(
    rendering: RenderFlags,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", metavar="NS", help="Where its objects are.")
    ] = "poolsync-system",
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve probes, metrics and webhooks.")
    ] = "127.0.0.1:8080",
    serve_matrix: Annotated[
        bool, typer.Option("--serve-matrix", help="Also serve /matrix/NAME there, with no login.")
    ] = False,
    insecure_git: Annotated[
        bool, typer.Option("--insecure-git", help="Also allow http, git and file URLs.")
    ] = False,
    kubeconfig: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Outside a pod: the kubeconfig to use.")
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="Outside a pod: the context to use.")
    ] = None,
    rollout_timeout: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, help="How long a patched DaemonSet holds up the next."
        ),
    ] = 300,
    lease_duration: Annotated[
        int,
        typer.Option(metavar="SECONDS", min=1, help="How long a standby waits for a dead leader."),
    ] = 15,
    log_level: Annotated[LogLevel, typer.Option(help="The least that is logged.")] = LogLevel.INFO,
) -> int:
    """Keep git and a cluster in step, as the PoolSync objects of one namespace say."""
    from gitops.cluster.connect import connect
    from gitops.controller.process import run
    from gitops.controller.runtime.logs import configure_logs
    from gitops.controller.settings import ControllerSettings, listen_address

    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        raise InputError(f'"{namespace}" is not a namespace. Use one such as poolsync-system.')
    settings = ControllerSettings(
        namespace=namespace,
        listen=listen_address(listen),
        serve_matrix=serve_matrix,
        insecure_git=insecure_git,
        render=rendering.render_options(),
        lease_duration=lease_duration,
        rollout_timeout=rollout_timeout,
    )
    client = connect(kubeconfig, context)
    configure_logs(log_level)
    return run(client, settings)
