"""Edits as unified diffs: exact for `git apply`, and without secrets for everything else."""

import difflib
import io
import re
from collections.abc import Iterator

from gitops.model.plan import Edit, Plan
from gitops.model.secrets import HIDDEN, scrubbed, secrets_in
from gitops.yamledit.documents import parse
from gitops.yamledit.text import decode

_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_WORD = re.compile(r"""[^\s"',\[\]{}]+""")


def patch(plan: Plan) -> bytes:
    """It must match the files byte for byte, so it hides nothing."""
    return b"".join(
        _headers(plan.in_repository(edit.file)) + b"".join(_hunks(edit.before, edit.after))
        for edit in plan.edits
    )


def shown_diff(plan: Plan, edit: Edit) -> str:
    return _headers(plan.in_repository(edit.file)).decode() + "".join(shown_hunks(edit))


def shown_hunks(edit: Edit) -> Iterator[str]:
    """The lines of the diff. A secret that happens to stand near the list is hidden."""
    documents = parse(edit.before, edit.file)
    secrets = {secret for document in documents for secret in secrets_in(document.value)}
    phrases = [secret for secret in secrets if not _WORD.fullmatch(secret)]
    wide = edit.before.startswith((b"\xff\xfe", b"\xfe\xff"))
    before, after = (
        decode(data, edit.file).encode() if wide else data for data in (edit.before, edit.after)
    )
    for line in _hunks(before, after):
        sign, text = line[:1].decode(), line[1:].decode(errors="replace")
        text = _WORD.sub(lambda word: HIDDEN if word[0] in secrets else word[0], text)
        yield sign + scrubbed(text, phrases)


def _hunks(before: bytes, after: bytes) -> Iterator[bytes]:
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new)
    for line in list(lines)[2:]:  # The first two are difflib's headers.
        yield line if line.endswith(b"\n") else line + _NO_NEWLINE


def _headers(file: str) -> bytes:
    old, new = _quoted(f"a/{file}"), _quoted(f"b/{file}")
    return f"diff --git {old} {new}\n--- {old}\n+++ {new}\n".encode()


def _quoted(name: str) -> str:
    """In the C style that git reads, where a name needs it."""
    if re.fullmatch(r"[!#-\[\]-~]+", name):
        return name
    octets = name.encode(errors="surrogateescape")
    escaped = (chr(o) if 32 <= o < 127 and chr(o) not in '"\\' else f"\\{o:03o}" for o in octets)
    return f'"{"".join(escaped)}"'
