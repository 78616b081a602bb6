"""Text and times in the form that conditions and Events hold them."""

import time

from gitops.model.secrets import scrubbed

MOST_CHARACTERS = 1000


def one_line(text: str) -> str:
    """`kubectl get` shows only the first line, and git's own reason comes after it."""
    return shortened(" ".join(filter(None, map(str.strip, text.splitlines()))))


def shortened(text: str) -> str:
    """As the server will store it, or every comparison with its copy would call for a write."""
    text = scrubbed(text).encode(errors="replace").decode()
    return text if len(text) <= MOST_CHARACTERS else f"{text[: MOST_CHARACTERS - 3]}..."


def timestamp(seconds: float | None = None) -> str:
    """Of now, or of so many seconds since the epoch."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
