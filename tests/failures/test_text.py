"""Bytes become the same text in every encoding that the docs promise."""

import io

import pytest

from bot.failures import LogReader, read_stream
from bot.runtime.text import decode

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
WESTERN = [
    'flaky = ["Größe", "ÄÖÜ"]\n',
    "A=“quoted”\n",
    "\x1b[31m×\x1b[0m Cart adds an item to the basket and shows the total\n",
    "* @a\n",
]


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


@pytest.mark.parametrize("passes_before", [0, 5000])
@pytest.mark.parametrize(
    ("declared", "saved", "name"),
    [
        ("Shift_JIS", "shift_jis", "再起動後に回復する"),
        ("Shift_JIS", "cp932", "再起動①"),
        ("EUC-KR", "euc-kr", "재시작"),
        ("GBK", "gbk", "重启"),
        ("ISO-8859-2", "iso8859-2", "żółć"),
        ("windows-1251", "cp1251", "тест"),
        ("UTF-16", "utf-8", "café"),
        (None, "utf-8", "café"),
    ],
)
def test_a_report_is_read_in_the_encoding_that_it_declares(declared, saved, name, passes_before):
    declaration = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    cases = '<testcase classname="A" name="ok"/>' * passes_before
    report = f'{declaration}<testsuite>{cases}<testcase classname="A" name="{name}"><failure/></testcase></testsuite>'

    (failure,) = read_stream(io.BytesIO(report.encode(saved))).failures

    assert failure.name == name
