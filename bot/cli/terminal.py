"""Foreign text in a terminal."""

import re

from rich.text import Text

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(words: str, style: str = "") -> Text:
    """Text for rich, in which neither its markup nor the terminal's escape codes are live."""
    return Text.assemble((_UNPRINTABLE.sub("�", words), style))


def one_line(text: str) -> str:
    """Replace line breaks and escape codes with spaces, for output without rich."""
    return "".join(character if character.isprintable() else " " for character in text)
