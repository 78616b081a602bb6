"""Arguments in, exit code out."""

import atexit
import gc
import os
import signal
from typing import NoReturn


def main() -> NoReturn:
    # Before and after the command there is nothing to clear up, so Ctrl-C just ends the process.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Importing and planning make many objects and few cycles. At its default pace the collector
    # takes a quarter of a run, and frees next to nothing.
    gc.set_threshold(100_000)
    # Looking for plugins reads the metadata of every installed package, and none is wanted.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    from gitops.cli import app

    gc.freeze()
    # Nor need it look at what is left when the process ends.
    atexit.register(gc.freeze)
    app.main()
