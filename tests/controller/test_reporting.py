"""What a pass tells of itself, and when the next one comes."""

import json
import subprocess
import sys
import threading

from gitops.controller.failures import Failure
from gitops.controller.runtime import loop as loops
from gitops.controller.runtime.loop import Loop, Next
from gitops.controller.spec import FleetLocation, Spec, WriteBack, seconds
from gitops.controller.status import (
    StatusCondition,
    conditions_data,
    findings_data,
    readiness,
    success,
)
from gitops.model.findings import Code, Finding, Severity
from gitops.model.owners import PatchMode
from gitops.repo.errors import DeniedError, ForgeBusyError, RemoteUnreachableError

PASSING = Failure("FetchFailed", "no answer", transient=True)


def test_findings_are_bounded_and_those_that_need_a_person_come_first():
    warnings = [Finding(Code.STALE, Severity.WARNING, "stale")] * 100
    mended = [Finding(Code.GAP, Severity.ERROR, "gap", fixable=True)] * 100
    stuck = Finding(Code.NO_PATH, Severity.ERROR, "https://user:pass@example.com " + "x" * 10**5)

    data = findings_data([*warnings, *mended, stuck])

    assert (data["errors"], data["warnings"]) == (101, 100)
    assert [finding["code"] for finding in data["findings"]] == ["no-path", *["gap"] * 49]
    assert len(data["findings"][0]["message"]) == 1000
    assert "pass@" not in json.dumps(data)


def test_a_command_is_given_whole_or_not_at_all():
    def told(lines):
        drift = Finding(Code.DRIFT, Severity.ERROR, "Run:", snippet="kubectl\n" * lines)
        return findings_data([drift])["findings"][0]["message"]

    assert told(100).count("kubectl") == 100
    assert told(200) == "Run:\n(Too long for a status. poolsync check --live prints it.)"


def test_a_stall_outranks_a_retry_and_a_retry_outranks_progress():
    def states(*failures, progress=None):
        return [(c.holds, c.reason) for c in readiness(failures, progress, "")]

    stall = Failure("Unreadable", "typo")
    assert states(PASSING, stall) == [(holds, "Unreadable") for holds in (False, False, True)]
    assert states(PASSING, progress="x") == [(h, "FetchFailed") for h in (False, True, False)]
    assert states(progress="x") == [(holds, "Progressing") for holds in (None, True, False)]
    assert states() == [(holds, "Succeeded") for holds in (True, False, False)]


def test_ready_claims_no_more_than_is_done_and_says_what_waits():
    def said(proposal=None, **spec):
        revisions = {"appliedRevision": "a" * 40, "proposal": proposal}
        return success(Spec("fleet", FleetLocation("url"), **spec), revisions).replace(
            "a" * 10, "a"
        )

    waiting = {"branch": "poolsync/fleet"}
    assert said() == "Enforcing main@a."
    assert said(live=PatchMode.REPORT) == "Following main@a."
    assert said(live=PatchMode.REPORT, write_back=WriteBack.NONE) == (
        "Reporting on main@a. Nothing is patched or pushed."
    )
    assert said(waiting) == "Enforcing main@a. Edits wait to be merged: poolsync/fleet"
    assert said(waiting | {"url": "https://example.com/1"}).endswith(": https://example.com/1")


def test_a_transition_time_moves_only_with_the_status():
    old = {"type": "Ready", "status": "False", "lastTransitionTime": "2020-01-01T00:00:00Z"}
    same, flipped = (
        conditions_data([StatusCondition("Ready", holds, "Other")], {"conditions": [old]}, 2)[0]
        for holds in (False, True)
    )
    assert same["lastTransitionTime"] == old["lastTransitionTime"] < flipped["lastTransitionTime"]


def test_failures_are_sorted_by_whether_waiting_can_help():
    assert Failure.of(RemoteUnreachableError("down"), "Step").transient
    assert not Failure.of(DeniedError("no"), "Step").transient
    assert Failure.of(ForgeBusyError("later", retry_after=120), "Step").retry_after == 120


def pauses_after(outcomes):
    pauses, left = [], iter(outcomes)

    class Hasty(Loop):
        def _pause(self, seconds):
            pauses.append(seconds)
            if len(pauses) == len(outcomes):
                self.stop()

    loop = Hasty("test", lambda: next(left))
    loop.thread.start()
    loop.thread.join(60)
    return pauses[: len(outcomes)]


def test_retries_back_off_up_to_the_interval_and_a_success_resets_them():
    failed = Next(60, PASSING)
    *growing, success, again = pauses_after([*[failed] * 9, Next(60), failed])

    assert growing == sorted(growing)
    assert (growing[-1], success) == (60, 60)
    assert all(loops.FIRST_RETRY <= first <= 2 * loops.FIRST_RETRY for first in (growing[0], again))
    stalled, limited = Failure("Denied", ""), Failure("Busy", "", True, retry_after=600)
    assert pauses_after([Next(60, stalled), Next(60, limited)]) == [60, 600]


def test_wake_ups_during_a_pass_bring_one_more():
    passes, second = [], threading.Event()

    def work():
        passes.append(None)
        if len(passes) > 1:
            second.set()
        for _ in range(0 if second.is_set() else 5):
            loop.wake()
        return Next()

    loop = Loop("test", work)
    loop.thread.start()
    assert second.wait(60)
    loop.stop()
    loop.thread.join(60)
    assert (len(passes), loop.thread.is_alive()) == (2, False)


def test_durations():
    assert [seconds(text) for text in ("45s", "1h30m", "1m1s")] == [45, 5400, 61]


def test_every_log_line_is_json_and_a_bug_does_not_quote_its_input():
    script = """if True:
        import logging, warnings
        from gitops.controller.failures import Failure
        from gitops.controller.runtime.logs import configure_logs
        configure_logs("info")
        logging.getLogger("library").warning("from %s", "a library")
        warnings.warn("old")
        try:
            int("hunter" + "2")
        except ValueError as error:
            print(Failure.of(error, "Step"))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    library, _, bug = map(json.loads, done.stderr.splitlines())
    assert [*library][:3] == [*bug][:3] == ["time", "level", "event"]
    assert (library["event"], library["level"]) == ("from a library", "warning")
    assert (bug["exception"], len(bug["frames"])) == ("ValueError", 1)
    assert "InternalError" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr
