"""Finds the line of each key and list item in a valid TOML text, which tomllib does not tell."""

import re
import tomllib
from collections import deque
from typing import NamedTuple

KeyPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r"""
      \#[^\n]*
    | "{3}(?:\\.|[^\\])*?"{3,5} | '{3}.*?'{3,5}
    | "(?:\\.|[^"\\])*" | '[^']*'
    | [\[\]{}=,\n]
    | [^\s\[\]{}=,\#"']+
    """,
    re.VERBOSE | re.DOTALL,
)


class _Token(NamedTuple):
    text: str
    line: int


class Positions:
    def __init__(self, text: str) -> None:
        self._lines: dict[KeyPath, int] = {}
        self._last_index: dict[KeyPath, int] = {}
        self._tokens = _tokenize(text + "\n")
        table: KeyPath = ()
        while self._tokens:
            if self._take("["):
                table = self._read_header()
            elif not self._take("\n"):
                self._read_pair(table)

    def line_of(self, path: KeyPath) -> int | None:
        """The line of this key or, if it is not written, of the nearest table around it."""
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path)

    def _take(self, text: str) -> bool:
        found = self._tokens[0].text == text
        if found:
            self._tokens.popleft()
        return found

    def _read_header(self) -> KeyPath:
        line, is_list = self._tokens[0].line, self._take("[")
        path = self._read_key((), until="]")
        if is_list:
            self._take("]")
            self._last_index[path] = self._last_index.get(path, -1) + 1
            path = (*path, self._last_index[path])
            self._lines[path] = line
        return path

    def _read_key(self, path: KeyPath, until: str) -> KeyPath:
        line, written = self._tokens[0].line, ""
        while not self._take(until):
            written += self._tokens.popleft().text
        nested = tomllib.loads(f"{written} = 0")
        while nested:
            ((name, nested),) = nested.items()
            path = (*path, self._last_index[path], name) if path in self._last_index else (*path, name)
            self._lines.setdefault(path, line)
        return path

    def _read_pair(self, table: KeyPath) -> None:
        self._read_value(self._read_key(table, until="="))

    def _read_value(self, path: KeyPath) -> None:
        self._lines.setdefault(path, self._tokens[0].line)
        if self._take("["):
            index = 0
            while self._has_item_before("]"):
                self._read_value((*path, index))
                index += 1
        elif self._take("{"):
            while self._has_item_before("}"):
                self._read_pair(path)
        else:
            while self._tokens[0].text not in ("\n", ",", "]", "}"):
                self._tokens.popleft()

    def _has_item_before(self, closer: str) -> bool:
        while self._take(",") or self._take("\n"):
            pass
        return not self._take(closer)


def _tokenize(text: str) -> deque[_Token]:
    tokens: deque[_Token] = deque()
    line = 1
    for token in _TOKEN.findall(text):
        if not token.startswith("#"):
            tokens.append(_Token(token, line))
        line += token.count("\n")
    return tokens
