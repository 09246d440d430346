"""Bring any common encoding to UTF-8, chunk by chunk."""

import codecs

SNIFFED_BYTES = 64 * 1024
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
WINDOWS_FALLBACK = "samehere-cp1252"


def _read_as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(WINDOWS_FALLBACK, _read_as_cp1252)


def decode(data: bytes | bytearray) -> str:
    """UTF-8, with stray bytes read as Windows-1252: one log can mix the two."""
    return data.decode("utf-8", WINDOWS_FALLBACK)


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 flavour of a text that starts like this, if it is one."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" not in head:
        return None
    texts = {encoding: head.decode(encoding, "replace") for encoding in ("utf-16-le", "utf-16-be")}
    # Line ends tell best: with its bytes swapped, box drawing looks like ASCII.
    by_lines = [encoding for encoding, text in texts.items() if text.count("\n") > head.count(b"\n") / 2]
    by_letters = [encoding for encoding, text in texts.items() if _is_mostly_ascii(text[:256])]
    return next(iter(by_lines or by_letters), None)


def _is_mostly_ascii(text: str) -> bool:
    return sum("\0" < character < "\x80" for character in text) > 0.7 * len(text)


class Transcoder:
    """Turns UTF-16 and UTF-32 into UTF-8, and a file of bare carriage returns into lines. All else passes through."""

    def __init__(self) -> None:
        self._head: bytearray | None = bytearray()
        self._decoder: codecs.IncrementalDecoder | None = None
        self._returns_end_lines = False

    def convert(self, chunk: bytes, *, final: bool = False) -> bytes:
        if self._head is not None:
            self._head += chunk
            if len(self._head) < SNIFFED_BYTES and not final:
                return b""
            chunk, self._head = bytes(self._head), None
            self._sniff(chunk[:SNIFFED_BYTES])
        if self._decoder:
            chunk = self._decoder.decode(chunk, final).encode(errors="replace")
        return chunk.replace(b"\r", b"\n") if self._returns_end_lines else chunk

    def _sniff(self, head: bytes) -> None:
        if encoding := wide_encoding(head):
            self._decoder = codecs.getincrementaldecoder(encoding)("replace")
            head = head.decode(encoding, "replace").encode()
        self._returns_end_lines = b"\r" in head and b"\n" not in head
