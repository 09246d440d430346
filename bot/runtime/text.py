"""Turns bytes into text, however an editor or a program saved them."""

from collections.abc import Sequence

UTF_8_OR_MARKED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
"""What a running program prints. Its zero bytes are no sign of UTF-16: it may have printed binary data."""
UNICODE = (*UTF_8_OR_MARKED, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def decode(data: bytes) -> str:
    """The text of a file in Unicode or Windows-1252, with `\\n` line ends and no byte order marks."""
    text = data.decode(encoding_of(data, (*UNICODE, "cp1252")) or "cp1252", errors="replace")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes, candidates: Sequence[str] | None) -> str | None:
    """Python's name for the encoding of these bytes, of the candidates or of all. None if they do not look like text.

    ASCII is called UTF-8, because only the start of the data is looked at.
    """
    import chardet  # commands that read no file should not wait for it

    name = chardet.detect(
        data, include_encodings=candidates, no_match_encoding="utf-8", prefer_superset=False, compat_names=False
    )["encoding"]
    return "utf-8" if name == "ascii" else name
