"""poolsync derives the tolerations of system components from the node pools defined in git."""

__version__ = "0.1.0"
