"""Arguments in, exit code out."""

from gitops.cli.app import main

__all__ = ["main"]
