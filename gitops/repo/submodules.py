"""Fetches a submodule at the commit that is pinned, from where `.gitmodules` says."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gitops.model.errors import InputError
from gitops.model.secrets import scrubbed
from gitops.model.urls import require_host
from gitops.repo.errors import RepoError
from gitops.repo.git import Git

UNDECLARED = (
    "git has this as a submodule, but .gitmodules does not say where it comes from. Add its path "
    "and URL there, or commit its files in its place."
)


@dataclass(frozen=True, slots=True)
class Submodules:
    """The way to one repository's submodules."""

    fetch: Callable[[str, str], Git]
    """Gives a repository that holds a commit, by URL. It decides on transports and credentials."""
    hosts: Sequence[str]
    """The globs of `--chart-host`."""
    url: str | None = None
    """Where relative URLs start. For a checkout, that is its origin."""

    def open(self, git: Git, parent: str, path: str, commit: str) -> tuple[Git, "Submodules"]:
        """The one that `parent` pins at `path`, and the way to those within it."""
        url = _declared_url(git, parent, path)
        if url.startswith(("./", "../")):
            url = resolved(url, self.url or git.attempt("config", "remote.origin.url").text)
        if not url.startswith(("file://", "/")):
            require_host(url, self.hosts, f"this submodule, {scrubbed(url)}, is on", mirrors=False)
        try:
            return self.fetch(url, commit), replace(self, url=url)
        except RepoError as error:
            way_out = error.way_out or "Check that URL, your access, and that the commit is pushed."
            raise InputError(
                f"this submodule could not be fetched from {scrubbed(url)} at {commit[:10]}: "
                f"{error.cause.rstrip('.')}. {way_out}"
            ) from None


def resolved(relative: str, base: str) -> str:
    """As git has it, `..` drops the last part of the URL, which may follow the colon of `host:`."""
    base, joint = base.rstrip("/"), "/"
    while step := re.match(r"(\.\.?)/", relative):
        relative = relative[step.end() :]
        if step[1] == "..":
            cut = base.rfind("/") if "/" in base else base.rfind(":")
            base, joint = base[:cut], base[cut : cut + 1]
    return f"{base}{joint}{relative}".rstrip("/")


def _declared_url(git: Git, commit: str, path: str) -> str:
    # `git config --blob` refuses the byte order mark that git takes in a file.
    text = git.attempt("cat-file", "blob", f"{commit}:.gitmodules").output
    listing = git.attempt("config", "-z", "--no-includes", "--file=-", "--list", stdin=text)
    if bad := re.search(r"bad config line (\d+)", listing.said):
        raise InputError(f"git cannot read line {bad[1]} of this submodule's .gitmodules. Mend it.")
    settings = dict(row.partition("\n")[::2] for row in listing.fields)
    for key, value in reversed(settings.items()):  # Of two for one path, git takes the last.
        name, _, setting = key.rpartition(".")
        if (setting, value.rstrip("/")) == ("path", path) and (url := settings.get(f"{name}.url")):
            return url
    raise InputError(UNDECLARED)
