"""Runs one git command: within a time limit, without a prompt, and with nothing left running.

GitPython only starts the process. Its own readers keep processes open that have no time limit,
mix up their answers between threads, and know neither SHA-256 nor all of git's config.
"""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from gitops.repo.errors import GitError, RemoteUnreachableError
from gitops.repo.scrub import scrub

_TIMEOUT_VARIABLE = "POOLSYNC_GIT_TIMEOUT"
_DEFAULT_SECONDS = 120
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
# Git sets these for its hooks. Inherited, they would point every call at the hook's repository.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_GRACE_SECONDS = 2


def configured_timeout() -> float:
    text = os.environ.get(_TIMEOUT_VARIABLE) or str(_DEFAULT_SECONDS)
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 86_400:
            return float(text)
    raise GitError(
        f'{_TIMEOUT_VARIABLE} is "{text}".', "Set it to a number of seconds, such as 300."
    )


@dataclass(frozen=True, slots=True)
class GitResult:
    """What one git command printed, and whether it succeeded."""

    ok: bool
    output: bytes
    said: str
    """Standard error, without credentials or hints."""

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.output).split("\0")[:-1]


@dataclass(frozen=True, slots=True)
class Git:
    """The git program, run in one folder with a time limit in seconds."""

    folder: Path
    timeout: float = field(default_factory=configured_timeout)
    objects: Path | None = None
    """Another repository's objects, to read in place of its own."""
    bare: bool = False
    """The folder is the repository. If it is damaged, git must not take one above it instead."""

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

        if self.objects:
            env = {"GIT_OBJECT_DIRECTORY": str(self.objects), **(env or {})}
        if self.bare:
            env = {"GIT_DIR": str(self.folder), **(env or {})}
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
                    f"Check the remote and the network, or raise {_TIMEOUT_VARIABLE}.",
                ) from None
            except BaseException:
                # Git may be in the middle of a file in the work tree, and needs but a moment.
                with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    process.wait(_GRACE_SECONDS)
                _end(process)
                raise
        lines = scrub(said.decode(errors="replace"), secrets).splitlines()
        kept = [line.rstrip() for line in lines if line.strip() and not line.startswith("hint:")]
        return GitResult(process.returncode == 0, output, "\n".join(kept))


def as_environment(settings: Mapping[str, str], first: int = 0) -> dict[str, str]:
    """The variables that give git these settings, after the `first` that it inherits."""
    env = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for position, (key, value) in enumerate(settings.items(), first):
        env |= {f"GIT_CONFIG_KEY_{position}": key, f"GIT_CONFIG_VALUE_{position}": value}
    return env


def _end(process: subprocess.Popen[bytes]) -> None:
    """Asks first, because git removes its lock files on SIGTERM."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, ending)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
