"""Bytes become the same text in every encoding that the docs promise."""

import pytest

from bot.failures import LogReader
from bot.runtime.text import decode

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
WESTERN = ['flaky = ["Größe", "ÄÖÜ"]\n', "A=“quoted”\n", "\x1b[31m×\x1b[0m Cart\n", "* @a\n"]


@pytest.mark.parametrize("text", [*WESTERN, "▶ Cart\n", "   │\n", 'flaky = ["不安定", "🐛"]\n'])
def test_unicode(text):
    assert {decode(text.encode(encoding)) for encoding in ENCODINGS} == {text}


@pytest.mark.parametrize("text", WESTERN)
def test_windows_1252(text):
    assert decode(text.replace("\n", "\r\n").encode("cp1252")) == text


def test_a_stray_byte_costs_only_itself():
    assert decode("● Cart adds\n".encode() + b"\xff\n") == "● Cart adds\n\ufffd\n"


def test_one_log_may_mix_encodings():
    reader = LogReader()
    reader.feed("FAILED a.py::test_café - KeyError\n".encode("cp1252") + "FAILED a.py::test_thé - KeyError\n".encode())
    assert [failure.name for failure in reader.finish().failures] == ["test_café", "test_thé"]
