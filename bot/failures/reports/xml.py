"""Read an XML report as it streams in, keeping only one test case at a time."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from bot.failures.decoding import Transcoder
from bot.failures.lazy_regex import regex
from bot.failures.model import Reading
from bot.failures.reports.dialect import Dialect
from bot.failures.reports.dotnet_xml import NUnitReport, TrxReport, XUnitReport
from bot.failures.reports.junit_xml import JUnitReport, TestNgReport
from bot.failures.reports.reported_failures import MAX_TEXT

DIALECTS = {
    root: dialect
    for dialect in (JUnitReport, TestNgReport, TrxReport, NUnitReport, XUnitReport)
    for root in dialect.roots
}
MAX_BYTES = 512 * 1024 * 1024
MAX_ELEMENTS = 2_000_000
_MAX_DEPTH = 100
_MAX_TAG = 16 * 1024 * 1024
_MAX_KEPT = 8 * 1024 * 1024
# Runners copy colour codes and other controls into their reports, though XML forbids them.
_FORBIDDEN = regex(
    r"(?:\x1b|&#27;|&#x1[bB];|#x1B)\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d|5734[0-3]|6553[45])"
    r"|x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]|[dD][89a-fA-F]\w\w|[fF]{3}[eEfF]));"
)


class OverLimit(Exception):
    """The input is beyond a limit; the message says which."""


class _NoReport(Exception):
    pass


@dataclass
class ReportLimits:
    """What is left to spend on one report, or on all the reports of an archive."""

    size: int = MAX_BYTES
    elements: int = MAX_ELEMENTS

    @property
    def spent(self) -> bool:
        return self.size < 0 or self.elements < 0


def read_xml(chunks: Iterable[bytes], limits: ReportLimits) -> Reading | None:
    """The report's reading, or None if this is some other XML. A broken report keeps the failures before the break."""
    builder = _Builder(limits)
    parser = DefusedXMLParser(target=builder)
    problem = None
    try:
        for text in _texts(chunks, limits):
            builder.unparsed += len(text)
            if builder.unparsed > _MAX_TAG:
                raise OverLimit(f"a tag or comment in the report is longer than {_MAX_TAG >> 20} MiB")
            parser.feed(text)
        parser.close()
    except _NoReport:
        return None
    except DefusedXmlException:
        problem = "the XML declares entities, which no test report needs"
    except ParseError as error:
        problem = f"the XML is broken: {error}"
    except OverLimit as refusal:
        problem = str(refusal)
    if builder.dialect is None:
        return Reading(problem=problem)
    builder.dialect.close(builder.root)
    return builder.dialect.reported.reading(problem)


def _texts(chunks: Iterable[bytes], limits: ReportLimits) -> Iterator[str]:
    """The document as text that XML allows."""
    decoder, held = codecs.getincrementaldecoder("utf-8-sig")("replace"), ""
    for index, data in enumerate(_in_utf_8(chunks, limits)):
        text = held + decoder.decode(data) if index else decoder.decode(data).lstrip()
        reference = text.rfind("&", -12)
        text, held = (text, "") if reference < 0 else (text[:reference], text[reference:])
        yield _FORBIDDEN.sub("", text)
    yield held


def _in_utf_8(chunks: Iterable[bytes], limits: ReportLimits) -> Iterator[bytes]:
    transcoder = Transcoder(candidates=None)  # XML may declare any encoding.
    for chunk in chunks:
        limits.size -= len(chunk)
        if limits.spent:
            raise OverLimit(f"the reports are larger than {MAX_BYTES >> 20} MiB")
        if data := transcoder.convert(chunk):
            yield data
    yield transcoder.convert(b"", final=True)


class _Builder:
    """The parser's target. It builds the elements that the dialect wants, and lets the rest go by."""

    def __init__(self, limits: ReportLimits) -> None:
        self.dialect: Dialect | None = None
        self.root = Element("")
        self.unparsed = 0
        self._limits = limits
        self._open: list[Element] = []
        self._wanted_depth: int | None = None
        self._kept = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.unparsed = 0
        self._limits.elements -= 1 + len(attributes) // 20
        if self._limits.spent or len(self._open) > _MAX_DEPTH:
            raise OverLimit(f"the XML has over {MAX_ELEMENTS:,} elements, or nests them over {_MAX_DEPTH} deep")
        element = Element(tag.rpartition("}")[2], {name: value[:MAX_TEXT] for name, value in attributes.items()})
        if self.dialect is None:
            if element.tag not in DIALECTS:
                raise _NoReport
            self.dialect, self.root = DIALECTS[element.tag](), element
        elif self._wanted_depth is not None:
            self._keep(200 + sum(map(len, attributes.values())))
            self._open[-1].append(element)
        elif element.tag in self.dialect.wanted:
            self._wanted_depth, self._kept = len(self._open), 0
        self._open.append(element)

    def data(self, text: str) -> None:
        self.unparsed = 0
        if self._wanted_depth is not None and len(known := self._open[-1].text or "") < MAX_TEXT:
            self._open[-1].text = known + text[:MAX_TEXT]
            self._keep(min(len(text), MAX_TEXT))

    def end(self, tag: str) -> None:
        element = self._open.pop()
        if self.dialect and self._wanted_depth == len(self._open):
            self._wanted_depth = None
            self.dialect.take(element, self._open)

    def close(self) -> None:
        """Do nothing. The parser requires this method."""

    def _keep(self, size: int) -> None:
        self._kept += size
        if self._kept > _MAX_KEPT:
            raise OverLimit(f"a test case in the report holds more than {_MAX_KEPT >> 20} MiB of messages")
