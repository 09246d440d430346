"""Conditional requests, which cost nothing of the rate limit while the answer stays the same.

gidgethub's own cache keeps parsed answers, whose size is unknown, so it cannot be bounded.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from cachetools import LRUCache

CACHE_BYTES = 64 << 20
_BYTES_BESIDE_A_BODY = 1024


@dataclass(frozen=True, slots=True)
class CachedAnswer:
    body: bytes
    headers: dict[str, str]
    etag: str


class AnswerCache:
    """GitHub's latest answers, for conditional requests. Installations share one size limit, and see only their own."""

    def __init__(self) -> None:
        self._answers: LRUCache[tuple[object, str], CachedAnswer] = LRUCache(
            CACHE_BYTES, lambda answer: len(answer.body) + _BYTES_BESIDE_A_BODY
        )

    def get(self, owner: object, url: str) -> CachedAnswer | None:
        return self._answers.get((owner, url))

    def put(self, owner: object, url: str, headers: Mapping[str, str], body: bytes) -> None:
        if etag := headers.get("etag"):
            needed = {name: headers[name] for name in ("content-type", "link") if name in headers}
            with contextlib.suppress(ValueError):  # the answer is larger than the whole cache
                self._answers[owner, url] = CachedAnswer(body, needed, etag)
