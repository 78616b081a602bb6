"""Text for a terminal: lines of styled spans, wrapped to a width."""

import textwrap
from typing import Final

from gitops.model.wording import printable

Span = str | tuple[str, str]
"""Text, or text and its style."""

GOOD: Final = "green"
BAD: Final = "bold red"
DOUBTFUL: Final = "bold yellow"
QUIET: Final = "dim"
STRONG: Final = "bold"
COMMAND: Final = "cyan"


class TerminalPage:
    """A report for a terminal, built up line by line and then printed whole."""

    def __init__(self, width: int = 80, verbose: bool = False) -> None:
        """With `verbose`, what has one cause is not gathered, and no list of them is cut short."""
        self.width = width
        self.verbose = verbose
        self.lines: list[list[tuple[str, str]]] = []

    def line(self, *spans: Span, indent: int = 0) -> None:
        """One line, however long: a path or a line of a diff must stay whole to be of use."""
        clean = (
            (printable(s), "") if isinstance(s, str) else (printable(s[0]), s[1]) for s in spans
        )
        line = [(" " * indent, ""), *clean]
        while line and not line[-1][0].strip():
            line.pop()
        self.lines.append([*line[:-1], *((text.rstrip(), style) for text, style in line[-1:])])

    def paragraph(self, text: str, style: str = "", indent: int = 0, label: Span = "") -> None:
        """Wrapped between words. Further lines are indented past the label."""
        hang = len(label if isinstance(label, str) else label[0])
        width = max(20, self.width - indent - hang)
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        for number, line in enumerate(lines or [""]):
            self.line(" " * hang if number else label, (line, style), indent=indent)

    def heading(self, text: str) -> None:
        self.gap()
        self.paragraph(text, STRONG)

    def gap(self) -> None:
        if self.lines and self.lines[-1]:
            self.lines.append([])

    def __str__(self) -> str:
        return "".join("".join(text for text, _ in line) + "\n" for line in self.lines)
