"""Reads the bytes of a log or a test report, and gives the failures in it."""

from importlib import import_module
from typing import TYPE_CHECKING

from bot.failures.model import Cause, Failure, MarkedLine, Reading, TestId
from bot.failures.patterns import Pattern, pattern_problem
from bot.failures.roster import Roster, Sighting
from bot.failures.selection import Selection
from bot.failures.source_files import is_file_of

if TYPE_CHECKING:
    from bot.failures.log import LogReader, failures_in, read_text
    from bot.failures.readings import combine
    from bot.failures.redaction import redact
    from bot.failures.repeating import repeat_command
    from bot.failures.reports.annotations import read_annotations
    from bot.failures.reports.archive import read_archive
    from bot.failures.reports.json_reports import read_jenkins_report
    from bot.failures.reports.reported_failures import TestCaseResult, read_cases
    from bot.failures.scopes import with_scope
    from bot.failures.sources import read_stream
else:
    _MODULES = {
        **dict.fromkeys(("LogReader", "failures_in", "read_text"), "log"),
        **dict.fromkeys(("TestCaseResult", "read_cases"), "reports.reported_failures"),
        "combine": "readings",
        "read_annotations": "reports.annotations",
        "read_archive": "reports.archive",
        "read_jenkins_report": "reports.json_reports",
        "read_stream": "sources",
        "redact": "redaction",
        "repeat_command": "repeating",
        "with_scope": "scopes",
    }

    def __getattr__(name):
        """Import a reader on first use, so that whoever needs only the types does not wait for its libraries."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


__all__ = [
    "Cause",
    "Failure",
    "LogReader",
    "MarkedLine",
    "Pattern",
    "Reading",
    "Roster",
    "Selection",
    "Sighting",
    "TestCaseResult",
    "TestId",
    "combine",
    "failures_in",
    "is_file_of",
    "pattern_problem",
    "read_annotations",
    "read_archive",
    "read_cases",
    "read_jenkins_report",
    "read_stream",
    "read_text",
    "redact",
    "repeat_command",
    "with_scope",
]
