"""Turns bytes into text, however an editor or a program saved them."""

import math

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]


def decode(data: bytes) -> str:
    """The text, with `\\n` line ends and no byte order marks. A byte that fits no encoding becomes U+FFFD."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes) -> str:
    """Python's name for the encoding of these bytes: UTF-8, UTF-16, UTF-32 or Windows-1252."""
    from charset_normalizer import from_bytes  # `explain` seldom needs it, and should not wait for it

    def blanks(encoding: str) -> int:
        head = data[:4096].decode(encoding, errors="ignore")
        return head.count(" ") + head.count("\n") - head.count("\0")

    # The library's own ranking expects prose, and takes colour codes or box drawing for a wrong guess.
    # So it lists every encoding that fits, and the first that shows the most spaces and line ends is taken.
    # Damaged UTF-8 may fit nothing but UTF-16, so UTF-8 is always among them.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    fitting = {encoding for match in matches for encoding in match.could_be_from_charset}
    return max([*sorted(fitting, key=_ENCODINGS.index), "utf_8"], key=blanks)
