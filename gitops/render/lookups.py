"""Stands in for the Secrets that a chart looks up in the cluster and cannot render without."""

import base64
import re
from functools import lru_cache

from gitops.render.chart import Chart

_LOOKUP = re.compile(rb'\blookup(?=\s+"v1"\s+"Secret"\s)')
_KEY = re.compile(rb'\.data(?:\.(\w+)|\s+"([-\w.]+)")')
_STAND_IN = base64.b64encode(b"stand-in")


@lru_cache(maxsize=8)
def with_secrets_found(chart: Chart) -> Chart | None:
    """A copy in which each such look-up finds the keys that its template goes on to read."""
    changed = {
        name: _answered(text)
        for name, text in chart.files.items()
        if "templates/" in name and _LOOKUP.search(text)
    }
    return Chart({**chart.files, **changed}, chart.origin) if changed else None


def _answered(template: bytes) -> bytes:
    keys = sorted({field or index for field, index in _KEY.findall(template)})
    data = b"".join(b' "%s" "%s"' % (key, _STAND_IN) for key in keys)
    # coalesce gives its first argument, and so swallows those of the look-up.
    return _LOOKUP.sub(b'coalesce (dict "data" (dict%s))' % data, template)
