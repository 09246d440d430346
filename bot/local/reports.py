"""Keeps the whole run's reports and coverage from being replaced by those of a few tests that run again.

A runner's configuration can name such files anywhere, so they are found by their time and their name.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

_NOT_SEARCHED = frozenset(
    [".git", ".venv", "venv", ".tox", "node_modules", "site-packages", "__pycache__", "vendor", "deps", "incremental"]
)
# junit.xml, .coverage, htmlcov/index.html, coverage/.resultset.json
_REPORT = re.compile(
    r"(?i)(?:^|/)\.coverage[^/]*$|\.(?:xml|lcov|trx)$"
    r"|(?:cov|report|result|junit|\.nyc_output).*\.(?:html|info|json|jsonl|out|tap|txt|csv|md)$"
)
_NAMED_REPORT = re.compile(r"(?i)[^=:]+\.(?:xml|lcov|html|info|json|jsonl|out|tap|txt|csv|log)$")
_CLOCK_SLACK = 2.0
_BLOCK = 1024 * 1024


@contextlib.contextmanager
def keeping_reports(words: Sequence[str], since: float) -> Iterator[None]:
    """Restore, after the block, the reports that the command `words` has written since this time."""
    with tempfile.TemporaryDirectory(prefix="samehere-") as folder:
        copies = {}
        for number, report in enumerate(dict.fromkeys(_candidates(words))):
            with contextlib.suppress(OSError):
                if report.is_file() and report.stat().st_mtime >= since - _CLOCK_SLACK:
                    copies[report] = shutil.copy2(report, Path(folder, str(number)))
        try:
            yield
        finally:
            for report, copy in copies.items():
                with contextlib.suppress(OSError):
                    if not _starts_with(report, Path(copy)):
                        report.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy2(copy, report)


def _candidates(words: Sequence[str]) -> Iterator[Path]:
    for word in (*words, *os.environ.get("PYTEST_ADDOPTS", "").split(), os.environ.get("COVERAGE_FILE", "")):
        if named := _NAMED_REPORT.search(word) or (_REPORT.search(word) and re.search(r"[^=]+$", word)):
            yield Path(named[0])
    for folder, subfolders, files in os.walk("."):
        subfolders[:] = [name for name in subfolders if name not in _NOT_SEARCHED]
        yield from (path for name in files if _REPORT.search((path := Path(folder, name)).as_posix()))


def _starts_with(report: Path, copy: Path) -> bool:
    """Whether a report still begins with its copy.

    A file that has only grown has lost nothing, and may be one that this very output is going to.
    """
    if not report.is_file():
        return False
    with report.open("rb") as now, copy.open("rb") as before:
        return all(now.read(len(block)) == block for block in iter(lambda: before.read(_BLOCK), b""))
