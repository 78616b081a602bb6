"""The matrix page of a PoolSync's last plan, drawn when it is asked for and once for each plan."""

import threading

from gitops.model.plan import Plan
from gitops.report.html.document import matrix_html, security_policy


class MatrixPages:
    """A cache of the HTML page that `/matrix/NAME` last served."""

    def __init__(self) -> None:
        self.headers = {
            "Content-Security-Policy": f"{security_policy()}; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        self._last: tuple[Plan, bytes] | None = None
        self._lock = threading.Lock()

    def of(self, plan: Plan) -> bytes:
        """One at a time, so that many readers cannot crowd out the reconciles."""
        with self._lock:
            if self._last is None or self._last[0] is not plan:
                self._last = plan, matrix_html(plan).encode()
            return self._last[1]
