"""The words that a line must hold to match a regular expression, so that other lines need not be cleaned for it."""

import re
from collections.abc import Iterator

Choice = frozenset[str]
"""Words of which every match holds at least one."""

_TOKEN = re.compile(
    r"(?s)(?P<open>\((?:\?P?<\w+>|\?[a-zA-Z-]*:|(?!\?)))|(?P<flags>\(\?[a-zA-Z-]*\))|(?P<close>\))|(?P<bar>\|)"
    r"|(?P<optional>(?:[?*]|\{0+(?:,\d*)?\})\??)|(?P<repeated>(?:\+|\{\d+(?:,\d*)?\})\??)"
    r"|(?P<other>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\\d+|\\\w|[.^$])"
    r"|\\?(?P<literal>.)"
)
# Colour may change at any edge of a word, so no longer text is sure to stand in the raw line.
_WORD = re.compile(r"[A-Za-z]+|[^\sA-Za-z\0]")


def required_words(source: str) -> list[Choice]:
    """The words that each match of this valid RE2 expression holds, in their written case. Empty if none is sure."""
    return _of_group(_TOKEN.finditer(source))


def ignores_case(source: str) -> bool:
    return bool(re.search(r"\(\?[a-zA-Z]*i", source))


def _of_group(tokens: Iterator[re.Match[str]]) -> list[Choice]:
    """The required words of one group, read up to its end. Of several branches, each must give a word."""
    branches: list[list[str | list[Choice]]] = [[]]
    for token in tokens:
        items = branches[-1]
        if token["close"]:
            break
        if token["bar"]:
            branches.append([])
        elif token["optional"] or token["repeated"]:
            if token.string.endswith("\\E", 0, token.start()) or not items:
                items.clear()  # After an empty quotation, it would apply to what stands before that.
            elif token["optional"]:
                items[-1] = []
            items.append([])
        elif not token["flags"]:
            items.append(_of_group(tokens) if token["open"] else token["literal"] or [])
    choices = [_of_sequence(items) for items in branches]
    if len(choices) == 1:
        return choices[0]
    return [frozenset().union(*(max(own, key=_shortest) for own in choices))] if all(choices) else []


def _of_sequence(items: list[str | list[Choice]]) -> list[Choice]:
    text = "".join(item if isinstance(item, str) else "\0" for item in items)
    in_groups = [choice for item in items if not isinstance(item, str) for choice in item]
    return [*(frozenset([word]) for word in _WORD.findall(text)), *in_groups]


def _shortest(choice: Choice) -> int:
    return min(len(word.encode(errors="replace")) for word in choice)
