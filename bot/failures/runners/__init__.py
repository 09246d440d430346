"""The readers of test runners' output. A runner that prints a failure on one line is a row in `table`.

Any other has a module. Every `Runner` subclass here that has a `name` is found and used on every log.

    class Acme(Runner):
        name = "acme"

        @on(r"BROKE (?P<test>\\S+)$", hint="BROKE")
        def failure(self, line: Line, match: Groups) -> None:
            block = list(takewhile(lambda below: below.indent > line.indent, line.after()))
            self.fail(line, match["test"], error=block[0].bare if block else "", excerpt=[line, *block])

        @on(r"(?P<count>\\d+) tests broke$", hint=" tests broke")
        def summary(self, line: Line, match: Groups) -> None:
            self.summarize(failed=int(match["count"]))

Hints. No Python code sees a line unless its raw bytes hold a hint: a short Hyperscan pattern (a regular expression
without anchors, look-around or back-references), or a list of them. Raw bytes still have their colour codes and time
stamps, so a hint lies within one run of colour. A hint must be rare in a verbose passing log. Plain words of four bytes
or more are fastest, and each class or repeat costs time at start-up.

Patterns. The rule's pattern is matched at the start of `line.bare`, which has no colour, time stamp, log level or
indentation, and at most about 5,000 characters. A runner's first matching rule gets the line. If none matches and the
line starts with a tool's tag (`web:test: `, `db-1  | `, `[junit] `), they are tried again without it, and the line's
neighbours then lose that tag too. Every runner sees every log, and pasted fragments of logs, so a pattern must be
specific by itself, without relying on a header or a summary.

Context. `line.after()` and `line.before()` walk up to 256 KiB from the line, whatever the chunks were. Use them during
the call only. Keep anything from further away (the current file, a section) in attributes, of bounded size. Rules are
called in the log's order, also for lines that an earlier call has looked at.

Results. `fail` records a test, and merges later sightings of its id. `identify` and `command` give its name, family and
selection at the end. Redaction, quoting and limits on length are applied for you. To see a pass after a failure,
`watch` the test's name, and call `passed` from a rule whose hint is `WATCHED`. To blame a crash, look back from `died`
or `ended`, and call `blame`.

Passes. Only a rule made with `on_pass` may hint at every passing test. It calls `saw` with the id that `fail` would
get, or `listing.add_group` for a class's line. At the summary, give `listing.end_run` the count of passes: only where
the names add up to it is a test that is not named said to be absent.

Completeness. Call `begin` at a header, `summarize` at the summary, and `cut_short` when tests were left out. They
decide `Reading.finished`, on which a build may pass. If the list of failures follows the count, read it first.

Accounting. Whatever looks like a failure outside a run becomes `Reading.unexplained`. So call `failures_follow` at a
mark that comes before the first `fail`, and `account_for_line` at one after the summary. Call `failed_unnamed` for a
test that you cannot name, `failed_outside_tests` for an error that is no test's, and `quote` on a test's own output.

Tests. Put a log in `tests/failures/fixtures/<runner>/`, and see `tests/failures/expected.py`.

A small failing suite and a `make` script that captures its output go in `tests/failures/suites/<runner>/`. Fixtures
whose names start with `written-` were typed after a format, and all others are real output. If the runner writes XML,
teach `reports/runner_detection.py` to recognise it. `python -m benchmarks.fuzz_reader` looks for slow patterns.
"""

import importlib
import pkgutil

from bot.failures.runner import Runner
from bot.failures.runners.table import FORMATS
from bot.failures.runners.table_reader import TableRunner


def discover() -> list[type[Runner]]:
    modules = [importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")]
    from_table = [
        type(log_format.name, (TableRunner,), {"name": log_format.name, "format": log_format}) for log_format in FORMATS
    ]
    return from_table + [
        member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Runner)
        and member.__module__ == module.__name__
        and "name" in vars(member)
    ]
