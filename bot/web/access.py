"""Who has the dashboard's password: scripts send it with HTTP Basic, and a browser signs in for a cookie."""

import base64
import hashlib
import hmac
import secrets
import time
from functools import partial

import sqlalchemy as sa
from aiohttp import BasicAuth, web
from cryptography.fernet import Fernet, InvalidToken

from bot.model.times import DAY
from bot.store import operations
from bot.store.database import Database

CHALLENGE = {"WWW-Authenticate": 'Basic realm="Same Here", charset="UTF-8"'}
SIGNED_IN_FOR = int(7 * DAY)
_COOKIE, _SIGNED_OUT = "samehere", "signed-out"
_ENDED = "signed out of session "


def is_browser(request: web.Request) -> bool:
    return "text/html" in request.headers.get("Accept", "")


def is_https(request: web.Request) -> bool:
    return request.secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")


class Password:
    """Checks the password and the cookies. A cookie holds a session's id, which signing out ends for every copy."""

    def __init__(self, password: str, salt: str, cookie_path: str, database: Database) -> None:
        self._password, self._path, self._database = password.encode(errors="surrogateescape"), cookie_path, database
        # The key is the same in every process, and a new password ends all sessions.
        key = hashlib.scrypt(self._password, salt=salt.encode(), n=2**14, r=8, p=1, dklen=32)
        self._cookies = Fernet(base64.urlsafe_b64encode(key))

    def is_right(self, given: bytes) -> bool:
        # Digests are of one length, so the time taken says nothing of the password's.
        return hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(self._password).digest())

    async def is_known_to(self, request: web.Request) -> bool:
        # A browser that has once used HTTP Basic goes on sending it, and no server can make it forget.
        if request.cookies.get(_COOKIE) == _SIGNED_OUT and is_browser(request):
            return False
        if self._is_in_header(request.headers.get("Authorization", "")):
            return True
        if not (session := self._session_of(request)):
            return False
        return await self._database.read(partial(operations.moment, name=_ENDED + session)) is None

    def sign_in(self, request: web.Request, response: web.Response) -> None:
        self._set_cookie(
            request, response, self._cookies.encrypt(secrets.token_hex(16).encode()).decode(), SIGNED_IN_FOR
        )

    async def sign_out(self, request: web.Request, response: web.Response) -> None:
        if session := self._session_of(request):
            await self._database.write(partial(_end_session, session))
        self._set_cookie(request, response, _SIGNED_OUT, None)

    def _is_in_header(self, authorization: str) -> bool:
        try:
            # Latin-1 gives back the very bytes that were sent.
            return self.is_right(BasicAuth.decode(" ".join(authorization.split()), "latin1").password.encode("latin1"))
        except ValueError:
            return False

    def _session_of(self, request: web.Request) -> str:
        """The session's id in the cookie. It is empty if the cookie is missing, forged or too old."""
        try:
            return self._cookies.decrypt(request.cookies.get(_COOKIE, ""), SIGNED_IN_FOR).decode()
        except (InvalidToken, ValueError):
            return ""

    def _set_cookie(self, request: web.Request, response: web.Response, value: str, seconds: int | None) -> None:
        secure = is_https(request)
        response.set_cookie(
            _COOKIE, value, max_age=seconds, path=self._path, secure=secure, httponly=True, samesite="Lax"
        )


def _end_session(session: str, connection: sa.Connection) -> None:
    """Note that the session has ended, and forget the ended ones whose cookies have expired."""
    operations.forget_moments(connection, _ENDED, before=time.time() - SIGNED_IN_FOR)
    operations.set_moment(connection, _ENDED + session, time.time())
