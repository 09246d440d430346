"""Find the few interesting places in raw bytes, with Hyperscan."""

import re
import threading
from collections.abc import Sequence
from typing import cast

import hyperscan

HintHit = tuple[int, int]
"""Where a match ends, and the index of its pattern."""

_PLAIN = re.compile(rb"(?:[^\\.^$*+?()\[{|]|\\\W)*+")
_END = 8
"""How many bytes of a text's end Hyperscan finds. Longer texts are slow to build, so the rest is compared here."""


class Scanner:
    """Many patterns, matched in one pass. Threads may share it, and a scan releases the interpreter's lock."""

    def __init__(self, patterns: Sequence[bytes], *, by_ends: bool = True, first_only: bool = False) -> None:
        """Compile the patterns.

        `by_ends` does not suit texts whose ends are common, such as the ids of tests.

        With `first_only`, a scan tells only which patterns occur, in any case, however often they do.
        """
        self._texts = [
            re.sub(rb"(?s)\\(.)", rb"\1", pattern) if _PLAIN.fullmatch(pattern) else b"" for pattern in patterns
        ]
        # A rule such as ======== would match at every byte.
        ends = [text[-_END:] if by_ends and len(set(text[-_END:])) > 2 else text for text in self._texts]
        expressions = [
            b"".join(b"\\x%02x" % byte for byte in end) or own for end, own in zip(ends, patterns, strict=True)
        ]
        flags = hyperscan.HS_FLAG_SINGLEMATCH | hyperscan.HS_FLAG_CASELESS if first_only else 0
        if not by_ends:
            self._texts = [b""] * len(patterns)  # Hyperscan has compared them whole.
        self._database = hyperscan.Database()
        self._database.compile(expressions=expressions, ids=list(range(len(patterns))), flags=flags)
        self._thread = threading.local()

    def scan(self, data: bytearray, start: int, end: int) -> list[HintHit]:
        hits: list[HintHit] = []

        def note(index: int, _from: int, to: int, _flags: int, _context: object) -> None:
            if data.endswith(self._texts[index], start, start + to):
                hits.append((start + to, index))

        if not hasattr(self._thread, "scratch"):
            self._thread.scratch = hyperscan.Scratch(self._database)
        with memoryview(data)[start:end] as block:
            # The binding's stubs name only `bytes`, but it takes any buffer, which saves a copy.
            self._database.scan(cast(bytes, block), note, scratch=self._thread.scratch)
        return hits
