"""The key under which a test or an error is stored. It gives no log text away, so markers and addresses may hold it."""

import hashlib

from bot.failures import Cause, Failure, TestId
from bot.failures.error_signatures import signature


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def fingerprint_of(found: Failure | Cause) -> str:
    if isinstance(found, Failure):
        return digest(f"test {found.id}")
    return digest(f"error {signature(found.error)}" + (f" in {found.scope}" if found.scope else ""))


def unscoped_fingerprint_of(found: Failure | Cause) -> str:
    """The key without the file, package, crate or module, which is all that some records and addresses have."""
    return digest(f"test {TestId(found.family)}" if isinstance(found, Failure) else f"error {signature(found.error)}")


def fingerprints_of(found: Failure | Cause) -> tuple[str, str]:
    """Both keys under which an issue or a correction may be about it."""
    return fingerprint_of(found), unscoped_fingerprint_of(found)
