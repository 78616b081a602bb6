"""What Ctrl-C and SIGTERM do: end the process in silence, and never between two files' writes."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_Handler = Callable[[int, FrameType | None], object] | int | None
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_received: list[int] = []


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A signal raises SystemExit, so that the scratch folder with its copies of values is removed.

    A second signal does not wait for that.
    """

    def stop(number: int, _frame: FrameType | None) -> None:
        _handle_with(signal.SIG_DFL)
        # A finalizer would print the exception and carry on.
        sys.unraisablehook = lambda _: signal.raise_signal(number)
        _received.append(number)
        exit_if_signalled()

    with _handled_with(stop):
        yield


def exit_if_signalled() -> None:
    """For those who catch errors: Python and pydantic may turn that SystemExit into another."""
    if _received:
        sys.exit(128 + _received[0])


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds signals back until the block has ended. They interrupt only the main thread."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    try:
        with _handled_with(lambda number, _frame: held.append(number)):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


@contextlib.contextmanager
def _handled_with(handler: _Handler) -> Iterator[None]:
    before = _handle_with(handler)
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def _handle_with(handler: _Handler) -> dict[int, _Handler]:
    """A signal that the caller has us ignore, as a shell does for `&`, stays ignored."""
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in heeded}
