"""Bring a stream to UTF-8, chunk by chunk."""

import codecs
from collections.abc import Sequence

from bot.runtime.text import UNICODE, encoding_of

HEAD = 64 * 1024
"""How much of a stream is looked at to tell its kind and its encoding."""


class Transcoder:
    """Converts a stream to UTF-8 from the given encoding, or from the candidate that the stream's head is in.

    UTF-8 passes through unread, stray bytes included. A file of bare carriage returns becomes lines.
    """

    def __init__(self, encoding: str | None = None, candidates: Sequence[str] | None = UNICODE) -> None:
        self._encoding, self._candidates = encoding, candidates
        self._head: bytearray | None = bytearray()
        self._decoder: codecs.IncrementalDecoder | None = None
        self._returns_end_lines = False

    def convert(self, chunk: bytes, *, final: bool = False) -> bytes:
        if self._head is not None:
            self._head += chunk
            if len(self._head) < HEAD and not final:
                return b""
            chunk, self._head = bytes(self._head), None
            self._start(chunk[:HEAD])
        if self._decoder:
            chunk = self._decoder.decode(chunk, final).encode(errors="replace")
        return chunk.replace(b"\r", b"\n") if self._returns_end_lines else chunk

    def _start(self, head: bytes) -> None:
        encoding = self._encoding or encoding_of(head, self._candidates) or "utf-8"
        if not encoding.startswith("utf-8"):
            self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        text = head.decode(encoding, "replace")
        self._returns_end_lines = "\r" in text and "\n" not in text
