"""`python -m gitops` is `poolsync`."""

from gitops.cli import main

main()
