"""Bytes of a log or a report in, failures out."""

from bot.failures.log import LogReader
from bot.failures.model import Cause, Failure, Reading
from bot.failures.readings import combine
from bot.failures.redaction import redact
from bot.failures.sources import read_annotations, read_archive, read_jenkins_report, read_stream, read_text

__all__ = [
    "Cause",
    "Failure",
    "LogReader",
    "Reading",
    "combine",
    "read_annotations",
    "read_archive",
    "read_jenkins_report",
    "read_stream",
    "read_text",
    "redact",
]
