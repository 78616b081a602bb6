"""The exit codes, which are the same for every command."""

from typing import Final

from gitops.model.plan import Plan

OK: Final = 0
FAILED: Final = 1
NOT_JUDGED: Final = 2
"""Something could not be read or done, a crash included."""


def exit_code(plan: Plan, *, failed: bool = False) -> int:
    return NOT_JUDGED if not plan.complete else FAILED if failed else OK
