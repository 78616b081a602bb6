"""Results go to stdout and progress to stderr, with colour only where a person is looking."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from gitops.model.findings import Code
from gitops.model.plan import Plan
from gitops.planner.options import Progress
from gitops.report.terminal import TerminalPage
from gitops.report.text import findings_text

_WIDEST = 120
_ERASE_LINE = "\r\x1b[K"


@contextmanager
def page_on(stream: TextIO | None = None, *, verbose: bool = False) -> Iterator[TerminalPage]:
    """A page that is printed at the end of the block."""
    stream = stream or sys.stdout
    width = shutil.get_terminal_size().columns if stream.isatty() else 80
    page = TerminalPage(max(40, min(width, _WIDEST)), verbose)
    yield page
    if _in_colour(stream):
        from rich.console import Console
        from rich.text import Text

        console = Console(file=stream, force_terminal=True, highlight=False, soft_wrap=True)
        console.print(Text("\n").join(Text.assemble(*line) for line in page.lines))
    else:
        stream.write(str(page))


def say(text: str) -> None:
    """A remark beside the result."""
    with page_on(sys.stderr) as page:
        page.paragraph(text)


def say_findings(plan: Plan, *codes: Code) -> None:
    """Beside a result whose format has no place for them."""
    with page_on(sys.stderr) as page:
        findings_text(page, plan, (finding for finding in plan.findings if finding.code in codes))


@contextmanager
def progress_line() -> Iterator[Progress]:
    """One line that is rewritten as charts render, and gone afterwards."""
    if not _is_terminal(sys.stderr):
        yield lambda *_: None
        return

    def show(task: str, done: int, total: int) -> None:
        print(f"{_ERASE_LINE}{task} {done} of {total}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _in_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or _is_terminal(stream)
