"""Puts the page together. Nothing from a repository is markup: it all travels as packed data."""

import base64
import gzip
import hashlib
import json
from functools import cache
from importlib.resources import files
from string import Template

from gitops.model.plan import Plan
from gitops.report.html.content import content

_SCRIPTS = ("elements.js", "grid.js", "detail.js", "costs.js", "address.js", "page.js")


def matrix_html(plan: Plan) -> str:
    """ASCII alone, so that it survives any redirection. The same plan gives the same bytes."""
    text = json.dumps(content(plan), separators=(",", ":"))
    packed = gzip.compress(text.encode(), compresslevel=6, mtime=0)
    return Template(_asset("page.html")).substitute(
        policy=security_policy(),
        style=_asset("page.css"),
        script=_script(),
        content=base64.b64encode(packed).decode(),
    )


def security_policy() -> str:
    """Its own script and style, and nothing else: no request, and no markup made from text."""
    return (
        f"default-src 'none'; script-src {_hashed(_script())}; "
        f"style-src {_hashed(_asset('page.css'))}; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )


def _script() -> str:
    return "\n".join(map(_asset, _SCRIPTS))


@cache
def _asset(name: str) -> str:
    return files("gitops.report.html").joinpath(name).read_text("ascii")


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
