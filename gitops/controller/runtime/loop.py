"""A thread that does one idempotent thing again and again. A wake-up only says "look again"."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import structlog
from tenacity import RetryCallState, Retrying, retry_if_result, wait_exponential, wait_random

from gitops.controller.failures import Failure, NotLeaderError

FIRST_RETRY: Final = 0.75
LONGEST_RETRY: Final = 900.0
# Whoever notices that the Lease is lost stops the loop. This is for a lapse that nobody saw.
_UNTIL_LEADING = 10
_GROWING = wait_exponential(FIRST_RETRY, max=LONGEST_RETRY) + wait_random(0, FIRST_RETRY)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Next:
    """The result of a pass: when to run again if nothing wakes the loop."""

    after: float | None = None
    failure: Failure | None = None
    """A transient one brings that forward, less with each in a row."""


class Loop:
    """A thread that repeats one function: when woken, when due, and again after a failure."""

    def __init__(self, name: str, work: Callable[[], Next], **logged: str) -> None:
        self._work = work
        self._logged = logged
        self._alarm = threading.Condition()
        self._due = math.inf
        self._stopped = False
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)

    def wake(self, within: float = 0) -> None:
        """Any number of these before a pass begins bring that one pass."""
        with self._alarm:
            self._due = min(self._due, time.monotonic() + within)
            self._alarm.notify()

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def _run(self) -> None:
        structlog.contextvars.bind_contextvars(**self._logged)
        retrying = Retrying(retry=retry_if_result(_transient), wait=_back_off, sleep=self._pause)
        while not self._stopped:
            self._pause(retrying(self._pass).after)

    def _pause(self, seconds: float | None) -> None:
        self.wake(math.inf if seconds is None else seconds)
        with self._alarm:
            while not self._stopped and (left := self._due - time.monotonic()) > 0:
                self._alarm.wait(min(left, threading.TIMEOUT_MAX))

    def _pass(self) -> Next:
        with self._alarm:
            self._due = math.inf
        try:
            return Next() if self._stopped else self._work()
        except NotLeaderError:
            return Next(_UNTIL_LEADING)
        except Exception as error:
            failure = Failure.of(error, "Failed")
            log.warning("pass failed", error=failure.message)
            return Next(60, failure)


def _transient(outcome: Next) -> bool:
    return outcome.failure is not None and outcome.failure.transient


def _back_off(state: RetryCallState) -> float:
    """Never longer than the wait after a success, unless a forge asks for that."""
    assert state.outcome
    outcome: Next = state.outcome.result()
    longest = min(outcome.after or LONGEST_RETRY, LONGEST_RETRY)
    wait = min(_GROWING(state), longest)
    return max(wait, outcome.failure.retry_after if outcome.failure else 0)
