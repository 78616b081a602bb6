"""Bounds on what is read. They lie far above real use, and stop a file that is built to harm."""

from typing import Final

MAX_FILE_BYTES: Final = 64 * 1024 * 1024

MAX_DEPTH: Final = 200
"""How deep values may nest, through aliases too. It keeps recursive walks within the stack."""

MAX_ALIASED_NODES: Final = 1_000_000
"""How many nodes the aliases of one file may stand for."""
