"""Tells the files that git-crypt or SOPS has encrypted. They are never decrypted."""

from typing import Final

GIT_CRYPT: Final = "\0GITCRYPT"


def without_ciphertext(data: bytes) -> bytes:
    """What git-crypt has locked is no text, so only its mark is kept."""
    return GIT_CRYPT.encode() if data.startswith(GIT_CRYPT.encode()) else data


def is_encrypted(text: str) -> bool:
    return text == GIT_CRYPT or "ENC[AES256_GCM," in text
