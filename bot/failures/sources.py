"""Tell what kind of input this is, and read it."""

from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

from bot.failures.log import BLOCK, LogReader
from bot.failures.model import Reading


def read_stream(stream: BinaryIO) -> Reading:
    reader = LogReader()
    while chunk := stream.read(BLOCK):
        reader.feed(chunk)
    return reader.finish()


def read_text(text: str) -> Reading:
    reader = LogReader()
    reader.feed(text.encode(errors="replace"))
    return reader.finish()


def read_archive(stream: BinaryIO) -> dict[str, Reading]:
    raise NotImplementedError


def read_jenkins_report(data: bytes) -> Reading:
    raise NotImplementedError


def read_annotations(annotations: Iterable[Mapping[str, Any]]) -> Reading:
    raise NotImplementedError
