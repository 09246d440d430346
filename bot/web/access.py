"""Signing in to the dashboard, with HTTP Basic."""

import base64
import hashlib
import hmac

CHALLENGE = {"WWW-Authenticate": 'Basic realm="Same Here", charset="UTF-8"'}


def has_password(authorization: str, password: str | None) -> bool:
    """Whether this Authorization header holds the password, under any user name. None does while none is set."""
    scheme, _, credentials = authorization.partition(" ")
    if not password or scheme.lower() != "basic":
        return False
    try:
        given = base64.b64decode(credentials.strip(), validate=True).partition(b":")[2]
    except ValueError:
        return False
    # Digests are of one length, so the time taken says nothing of the password's.
    wanted = password.encode(errors="surrogateescape")
    return hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(wanted).digest())
