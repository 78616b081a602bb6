"""The command line. Whatever goes wrong ends here, as a message and exit code 2."""

import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Final, NoReturn

import typer

from gitops import __version__
from gitops.cli.arguments import spread
from gitops.cli.exits import NOT_JUDGED
from gitops.files.interrupts import exit_if_signalled, unwinding_on_signals
from gitops.model.errors import PoolsyncError
from gitops.model.secrets import scrubbed
from gitops.planner.plan import refused_plan
from gitops.report.data import as_json
from gitops.report.terminal import TerminalPage

_WANTS_JSON = re.compile(r"(^|\0)(-o\0?|--output[=\0])json(\0|$)", re.IGNORECASE)

_COMMANDS: Final = {
    "init": "init",
    "diff": "check",
    "check": "check",
    "sync": "check",
    "matrix": "show",
    "explain": "show",
    "pools": "show",
    "cost": "cost",
    "schema": "show",
    "controller": "controller",
    "hook": "hook",
}
"""Each command, and the module that has it under that name."""


def _app(arguments: Sequence[str]) -> typer.Typer:
    """A command that is named is the only one imported."""
    app = typer.Typer(
        name="poolsync",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [first for first in arguments[:1] if first in _COMMANDS] or _COMMANDS:
        command = getattr(import_module(f"gitops.cli.{_COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(short_help=command.__doc__)(spread(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"poolsync {__version__}")
        raise typer.Exit


def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Keep tolerations in step with the node pools defined in git."""


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with unwinding_on_signals():
        sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    try:
        code = _app(arguments)(list(arguments), standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        exit_if_signalled()
        return _give_up(error if isinstance(error, PoolsyncError) else _worded(error), arguments)
    return code if isinstance(code, int) else 0


def _worded(error: Exception) -> PoolsyncError:
    if hasattr(error, "format_message"):  # A mistake in the arguments.
        said, context = error.format_message().strip(), getattr(error, "ctx", None)
        command = context.command_path if context else "poolsync"
        if context and said == context.get_help().strip():
            print(said)
            return PoolsyncError("Name a command.")
        sentence = " ".join(said.split())
        sentence += "" if sentence.endswith((".", "?")) else "."
        return PoolsyncError(f"{sentence} See `{command} --help`.")
    if os.environ.get("POOLSYNC_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    # Its text is left out, because it may quote a file.
    return PoolsyncError(
        f"poolsync failed with {type(error).__name__}, which is a bug. "
        "Run it again with POOLSYNC_DEBUG=1, and report what that prints."
    )


def _give_up(error: PoolsyncError, arguments: Sequence[str]) -> int:
    if _WANTS_JSON.search("\0".join(arguments)):
        sys.stdout.write(as_json(refused_plan(error)))
    page = TerminalPage()
    for one in error.each():
        for line in scrubbed(str(one)).splitlines():
            page.line(line)
    sys.stderr.write(f"error: {page}")
    return NOT_JUDGED
