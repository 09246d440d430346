"""The key under which a test or an error is stored. It gives no log text away, so markers and addresses may hold it."""

import hashlib

from bot.failures import Cause, Failure, TestId
from bot.failures.error_signatures import signature


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def fingerprint_of(failure: Failure | Cause) -> str:
    """The key of a test, or of an error outside tests."""
    if isinstance(failure, Failure):
        return digest(f"test {failure.id}")
    return digest(f"error {signature(failure.error)}" + (f" in {failure.scope}" if failure.scope else ""))


def unscoped_fingerprint_of(failure: Failure | Cause) -> str:
    """The key without the file, package, crate or module, which is all that some records and addresses have."""
    return digest(
        f"test {TestId(failure.family)}" if isinstance(failure, Failure) else f"error {signature(failure.error)}"
    )


def fingerprints_of(failure: Failure | Cause) -> tuple[str, str]:
    """The scoped and the unscoped key of a failure. An issue or a correction may hold either."""
    return fingerprint_of(failure), unscoped_fingerprint_of(failure)
