"""The options that bring in git. What acts on them is imported only when one is given."""

from dataclasses import dataclass
from typing import Annotated

import typer

BaseRef = Annotated[
    str | None,
    typer.Option(
        "--base",
        metavar="REF",
        help="Compare with the merge base of REF and HEAD. Only new findings count.",
    ),
]
CommentOption = Annotated[
    bool,
    typer.Option(
        "--comment", help="Keep one comment on the current pull or merge request up to date."
    ),
]


@dataclass(frozen=True)
class CommitFlags:
    """The flags that make `sync` commit its edits. Each of them implies `--commit`."""

    commit: Annotated[
        bool, typer.Option("--commit", help="Plan from HEAD, and make one commit of the edits.")
    ] = False
    push: Annotated[
        bool,
        typer.Option(
            "--push", help="Commit and push. If the remote has moved, plan again on its head."
        ),
    ] = False
    branch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Commit to this branch, and leave the work tree as it is."
        ),
    ] = None
    pull_request: Annotated[
        bool,
        typer.Option(
            "--pull-request",
            help="Keep one pull or merge request with the edits, and close it when none is left.",
        ),
    ] = False

    @property
    def wanted(self) -> bool:
        return self.commit or self.push or self.pull_request or self.branch is not None
