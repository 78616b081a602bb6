"""Runs one git command: within a time limit, without a prompt, and with nothing left running."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Final, cast

from gitops.repo.errors import GitError, RemoteUnreachableError
from gitops.repo.scrub import scrub

TIMEOUT_VARIABLE: Final = "POOLSYNC_GIT_TIMEOUT"
DEFAULT_TIMEOUT: Final = 120.0

_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
# Git sets these for its hooks. Inherited, they would point every call at the hook's repository.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_GRACE_SECONDS = 2


@dataclass(frozen=True, slots=True)
class GitResult:
    status: int
    output: bytes
    said: str
    """Standard error, without credentials or hints."""

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.output).split("\0")[:-1]


@dataclass(frozen=True, slots=True)
class Git:
    folder: Path
    timeout: float

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Runs a command that is expected to succeed."""
        result = self.attempt(*arguments, stdin=stdin, env=env)
        if not result.ok:
            raise GitError(f"git {arguments[0]} failed in {self.folder}.", said=result.said)
        return result

    def attempt(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        secrets: Iterable[str] = (),
    ) -> GitResult:
        """Runs a command whose failure is an answer."""
        if not os.access(self.folder, os.X_OK):
            # GitPython would fall back to the current folder, and so to another repository.
            raise GitError(f"{self.folder} cannot be entered.", "Check that it exists.")
        try:
            import git
        except ImportError as error:
            raise GitError("git was not found.", "Install it, or add it to PATH.") from error

        unset = [word for name in _LOCATIONS if name in os.environ for word in ("-u", name)]
        given = [f"{name}={value}" for name, value in (env or {}).items() if name in _LOCATIONS]
        command = [*(["env", *unset, *given] if unset else []), "git", *arguments]
        # A session of its own leaves ssh no terminal to prompt on, and gives us a group to end.
        # GitPython's own time limit misses grandchildren, which keep the pipes open.
        handle = git.Git(self.folder).execute(
            command,
            as_process=True,
            istream=subprocess.PIPE,
            env={**_UNATTENDED, **(env or {})},
            start_new_session=True,
        )
        process = cast("subprocess.Popen[bytes]", handle.proc)
        with process:
            try:
                output, said = process.communicate(stdin, self.timeout)
            except subprocess.TimeoutExpired:
                _end(process)
                raise RemoteUnreachableError(
                    f"git {arguments[0]} did not finish within {self.timeout:g} s and was stopped.",
                    f"Check the remote and the network, or raise {TIMEOUT_VARIABLE}.",
                ) from None
            except BaseException:
                # Git may be in the middle of a file in the work tree, and needs but a moment.
                with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    process.wait(_GRACE_SECONDS)
                _end(process)
                raise
        lines = scrub(said.decode(errors="replace"), secrets).splitlines()
        kept = [line.rstrip() for line in lines if line.strip() and not line.startswith("hint:")]
        return GitResult(process.returncode, output, "\n".join(kept))


def configured_timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE) or str(DEFAULT_TIMEOUT)
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 86_400:
            return float(text)
    raise GitError(
        f'{TIMEOUT_VARIABLE} is "{text}".', "Set it to a number of seconds, such as 300."
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    """Asks first, because git removes its lock files on SIGTERM."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, ending)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
