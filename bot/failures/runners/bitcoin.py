"""The functional test runner of Bitcoin Core and its forks, in which each test is a Python script."""

import re
from collections.abc import Mapping, Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on
from bot.failures.runners.blocks import until
from bot.failures.runners.wrapper import last_words
from bot.failures.tracebacks import Traceback, tracebacks_in

_SCRIPT = r"(?P<test>\S+\.py(?: -.*?)?)"
_NEXT_RESULT = regex(r".*\.py.* (?:passed|failed|skipped)\b.*(?:, Duration|\))|TEST +\| STATUS")
_ROUTINE_LINE = regex(r".*TestFramework\S* \((?:INFO|DEBUG|WARNING|ERROR)\)")
_MAX_OUTPUT = 1000


class Bitcoin(Runner):
    name = "bitcoin"

    def __init__(self) -> None:
        super().__init__()
        self._has_runner_lines = False

    def identify(self, test: str) -> tuple[str, str]:
        script = test.partition(" ")[0]
        return script, script

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return ["test/functional/test_runner.py", self.identify(draft.test)[0]]

    # 2/3 - wallet_send.py --legacy failed, Duration: 14 s
    @on(rf"(?:L?\d+ +)?(?:\d+/\d+ - )?{_SCRIPT} failed(?: \(.*\))?, Duration", hint="ailed")
    def result(self, line: Line, match: Groups) -> None:
        self._has_runner_lines = True
        self._record(line, match["test"], until(_NEXT_RESULT, line.after(_MAX_OUTPUT)))

    # wallet_send.py --legacy | ✖ Failed  | 14 s
    @on(rf"{_SCRIPT} *+\| \S Failed +\|", hint="ailed")
    def table_row(self, line: Line, match: Groups) -> None:
        if self._has_runner_lines:
            self.fail(line, match["test"])
        else:
            self._record_from_above(line, match["test"])

    # TestFramework (ERROR): Test failed. Test logging available at /tmp/test_runner_1/wallet_send_12/test_framework.log
    @on(r".*Test logging available at .*runner.*[/\\](?P<stem>[\w-]+)_\d+[/\\]test_framework\.log", hint="Test logging")
    def log_folder(self, line: Line, match: Groups) -> None:
        """Read a paste that starts below the runner's line, by the folder that is named after the script."""
        if not self._has_runner_lines:
            self._record_from_above(line, f"{match['stem']}.py")

    @on(r"ALL +\| \S Failed", hint="ailed")
    def summary(self, line: Line, match: Groups) -> None:
        self.summarize()

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Forget a script that was known by its folder alone, if the table lists it with its options."""
        with_options = {self.identify(test)[0] for test in self.drafts if " " in test}
        for script in with_options if not self._has_runner_lines else ():
            self.forget(script)

    def _record_from_above(self, line: Line, test: str) -> None:
        above = [*line.before(_MAX_OUTPUT)][::-1]
        if _own_traceback(test, [earlier.text for earlier in above]):
            self._record(line, test, above)
        else:
            self.fail(line, test)

    def _record(self, line: Line, test: str, output: Sequence[Line]) -> None:
        """Record a script's failure, with its first traceback as the error. Later ones come from stopping its nodes."""
        texts = [below.text for below in output]
        if traceback := _own_traceback(test, texts) or next(tracebacks_in(texts), None):
            excerpt = traceback.excerpt(_file_name(test))
            self.fail(line, test, error=traceback.error, excerpt=[line, *excerpt])
        else:
            remarks = [text for text in texts if not _ROUTINE_LINE.match(text) and not re.search(r"\| . \w+ +\|", text)]
            self.fail(line, test, error=last_words(remarks), excerpt=[line, *texts])


def _own_traceback(test: str, texts: Sequence[str]) -> Traceback | None:
    script = _file_name(test)
    return next(
        (found for found in tracebacks_in(texts) if script in (frame.file_name for frame in found.frames)), None
    )


def _file_name(test: str) -> str:
    return test.partition(" ")[0].rpartition("/")[2]
