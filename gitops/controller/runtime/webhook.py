"""Tells a forge's delivery from anyone else's. The body is never parsed: it only causes a fetch."""

import hashlib
import hmac
from collections.abc import Iterable
from email.message import Message
from typing import Final

MOST_BYTES: Final = 3 * 2**20


def is_authentic(headers: Message, body: Iterable[bytes], secret: str) -> bool:
    """GitHub signs the body with the secret, and GitLab sends the secret itself."""
    key = secret.strip().encode()
    signature = hmac.new(key, digestmod=hashlib.sha256)
    for chunk in body:
        signature.update(chunk)
    expected = {
        "X-Hub-Signature-256": f"sha256={signature.hexdigest()}".encode(),
        "X-Gitlab-Token": key,
    }
    return bool(key) and any(
        # The server decoded the header's bytes as Latin-1.
        hmac.compare_digest(str(headers.get(name, "")).encode("latin-1", "replace"), value)
        for name, value in expected.items()
    )
