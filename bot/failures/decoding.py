"""Bring a stream in UTF-16 or UTF-32 to UTF-8, chunk by chunk."""

import codecs

from bot.runtime.text import encoding_of

HEAD = 64 * 1024
"""How much of a stream is looked at to tell its kind and its encoding."""


class Transcoder:
    """Also turns a file of bare carriage returns into lines. UTF-8 and Windows-1252 pass through, unread."""

    def __init__(self) -> None:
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
        # Only UTF-16 and UTF-32 need converting. Their lines hold zero bytes, and their units divide by four.
        if b"\0" in head and (encoding := encoding_of(head[: len(head) // 4 * 4])).startswith(("utf_16", "utf_32")):
            self._decoder = codecs.getincrementaldecoder(encoding)("replace")
            head = head.decode(encoding, "replace").encode()
        self._returns_end_lines = b"\r" in head and b"\n" not in head
