"""Tell what kind of input a stream is, and read it. Most are logs, so the readers of reports load on first use."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import BinaryIO, cast

from bot.failures.decoding import HEAD, Transcoder
from bot.failures.lazy_regex import regex
from bot.failures.log import BLOCK, LogReader
from bot.failures.model import Reading
from bot.failures.patterns import Pattern
from bot.failures.readings import assemble, combine
from bot.runtime.text import UNICODE, encoding_of

MAX_UNPACKED = 4 * 1024 * 1024 * 1024

_XML = regex(r"<\?xml|<!DOCTYPE (?!(?i:html))|(?s:<!--.*?-->\s*)?<(?P<root>[\w-]+)[\s/>]")


class _Rejoined(io.RawIOBase):
    """A stream whose head has been looked at, whole again."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int = -1, /) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def read_stream(stream: BinaryIO, patterns: Sequence[Pattern] = ()) -> Reading:
    """Read a log, an XML or JSON report, or a zip of reports; all but the zip may be gzipped.

    Bad content sets `problem`. Only the stream's own errors are raised.
    """
    head = _head(stream)
    whole = cast(BinaryIO, _Rejoined(head, stream))
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from bot.failures.reports.archive import read_archive

        reports = read_archive(whole)
        return combine(reports.values()) if reports else Reading(problem="the zip file holds no test report")
    if head.startswith(b"\x1f\x8b"):
        problems: list[str] = []
        unpacked = _gunzip(whole, problems)
        reading = _read_plain(next(unpacked, b""), unpacked, patterns)
        return assemble(replace(reading, problem=problems[0])) if problems else reading
    return _read_plain(head, iter(lambda: stream.read(BLOCK), b""), patterns)


def _head(stream: BinaryIO) -> bytes:
    head = bytearray()
    while len(head) < HEAD and (chunk := stream.read(HEAD - len(head))):
        head += chunk
    return bytes(head)


def _gunzip(stream: BinaryIO, problems: list[str]) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as unpacked:
            while chunk := unpacked.read(HEAD):
                yield chunk
                if unpacked.tell() > MAX_UNPACKED:
                    problems.append(f"the gzip file unpacks to more than {MAX_UNPACKED >> 30} GiB")
                    return
    except (gzip.BadGzipFile, zlib.error, EOFError):
        problems.append("the gzip file is damaged or cut off")


def _read_plain(head: bytes, rest: Iterable[bytes], patterns: Sequence[Pattern]) -> Reading:
    encoding = encoding_of(head, UNICODE) or "utf-8"
    text = Transcoder(encoding).convert(head, final=True).decode(errors="replace").lstrip("\ufeff \t\r\n")
    chunks = chain([head], rest)
    if not text and len(head) < HEAD:
        return Reading(problem="the input is empty")
    if markup := _XML.match(text):
        from bot.failures.reports.xml import DIALECTS, ReportLimits, read_xml

        if markup["root"] in (None, *DIALECTS):
            return read_xml(chunks, ReportLimits()) or Reading(problem="this XML is no test report that is known here")
    if text.startswith("{"):
        from bot.failures.reports import json_reports

        if read_json := json_reports.reader_for(text):
            return read_json(_at_most(json_reports.MAX_BYTES, chunks))
    reader = LogReader(patterns, encoding)
    for chunk in chunks:
        reader.feed(chunk)
    reading = reader.finish()
    if not reading.failures and text.count("\ufffd") + text.count("\0") > len(text) / 4:
        return Reading(problem="this is binary data, not a log or a report")
    return reading


def _at_most(limit: int, chunks: Iterable[bytes]) -> bytes:
    """The chunks joined, up to the first that goes beyond the limit."""
    data = io.BytesIO()
    for chunk in chunks:
        if data.write(chunk) and data.tell() > limit:
            break
    return data.getvalue()
