"""Arguments in, exit code out."""

import atexit
import gc
from typing import NoReturn


def main() -> NoReturn:
    # Importing and planning make many objects and few cycles. At its default pace the collector
    # takes a quarter of a run, and frees next to nothing.
    gc.set_threshold(100_000)
    from gitops.cli import app

    gc.freeze()
    # Nor need it look at what is left when the process ends.
    atexit.register(gc.freeze)
    app.main()
