"""Bytes of a log or a report in, failures out."""

from bot.failures.log import LogReader, read_text
from bot.failures.model import Cause, Failure, Reading
from bot.failures.readings import combine
from bot.failures.redaction import redact
from bot.failures.reports.annotations import read_annotations
from bot.failures.reports.archive import read_archive
from bot.failures.reports.jenkins import read_jenkins_report
from bot.failures.sources import read_stream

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
