"""Tells a forge's delivery from anyone else's. The body is never parsed: it only causes a fetch."""

import base64
import hmac
import re
import time
from collections.abc import Iterable
from email.message import Message
from typing import Final

MOST_BYTES: Final = 3 * 2**20
MOST_SKEW_SECONDS: Final = 300

_SIGNING_TOKEN = re.compile(rb"whsec_((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2,3})?)=*")


def is_authentic(headers: Message, body: Iterable[bytes], secret: str) -> bool:
    """Whether a delivery proves the secret in one of three ways.

    GitHub, Gitea and Forgejo sign the body. GitLab sends a secret token as it is, and with a
    signing token it signs an id, the time and the body, as Standard Webhooks specifies.
    """

    def header(name: str) -> bytes:
        # The server decoded the header's bytes as Latin-1.
        return str(headers.get(name, "")).encode("latin-1", "replace")

    key, sent_at = secret.strip().encode(), header("Webhook-Timestamp")
    token = _SIGNING_TOKEN.fullmatch(key)
    signing_key = base64.b64decode(token[1] + b"==") if token else key
    plain = hmac.new(key, digestmod="sha256")
    timed = hmac.new(signing_key, b"%b.%b." % (header("Webhook-Id"), sent_at), "sha256")
    for chunk in body:
        plain.update(chunk)
        timed.update(chunk)
    proofs = [
        (header("X-Hub-Signature-256"), f"sha256={plain.hexdigest()}".encode()),
        (header("X-Gitlab-Token"), key),
    ]
    if _is_recent(sent_at):
        expected = b"v1," + base64.b64encode(timed.digest())
        proofs += [(given, expected) for given in header("Webhook-Signature").split()]
    return bool(key) and any(hmac.compare_digest(*proof) for proof in proofs)


def _is_recent(timestamp: bytes) -> bool:
    """A delivery that was overheard can be replayed only this long."""
    return timestamp.isdigit() and abs(time.time() - float(timestamp)) <= MOST_SKEW_SECONDS
