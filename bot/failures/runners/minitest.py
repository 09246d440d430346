"""Minitest, with Rails' reporter and those of minitest-reporters."""

import re
from collections.abc import Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on, prefer_untagged
from bot.failures.runners.blocks import BLANK, FAR, UNFINISHED, count, first_match, gist, until

ID = r"(?P<test>(?>[^\s#].*?#test_).*?)"

# Shop::CartTest#test_counts_stock:
_HEADING = regex(rf"(?:{ID}|(?P<method>test_.*)\((?P<owner>[^()]+)\))(?: \[(?P<file>[^\[\]]+):\d+\])?:?$")
_END_OF_ENTRY = regex(
    r"(?:\d+\) )?(?:Failure|Error|Skipped):$|\d+ (?:runs|tests), |Finished in |(?:FAIL|ERROR|SKIP)[ \[]"
    r"|test_.* (?:PASS|FAIL|ERROR|SKIP) \(|\S+#test_.* = "
)
# rails test cart_test.rb:7
_RAILS_RERUN = regex(r"(?:bin/)?(?:rails )?test (?P<place>(?P<file>\S+):\d+)$")
# cart_test.rb:6:in `test_takes_ten_off'
_TEST_FILE = regex(r"(?P<file>\S*(?:_test|_spec|\btest_\w++)\.rb):\d+")
# test_takes_ten_off#Minitest::Result (1798178004.98s)
_REVERSED_ID = regex(r"(?>(?P<method>test_.*)#)(?P<owner>.+) \([\d.]+s\)$")
_WRAPPING = regex(r"^Minitest::(?:Assertion|UnexpectedError): +")


class Minitest(Runner):
    name = "minitest"

    def identify(self, test: str) -> tuple[str, str]:
        return test[test.find("#test_") + 1 :], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        seed = ["--seed", draft.runner_seed] if draft.runner_seed else []
        if draft.target:
            return ["bin/rails", "test", draft.target, *seed]
        name = self.identify(draft.test)[0]
        return ["bundle", "exec", "ruby", "-Itest", draft.file, "-n", name, *seed] if draft.file else []

    # Run options: -v --seed 9
    @on(r"(?:(?P<own>Run options:)|.* with run options) .*?--seed[ =](?P<seed>\d+)", hint="un options")
    def header(self, line: Line, match: Groups) -> None:
        """Begin a run, and note its seed. minitest-reporters may print its header as well as Minitest's own."""
        if match["own"] or not self.running:
            self.begin()
        self.seed = match["seed"]

    @on(r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips", hint=" assertions, ")
    def summary(self, line: Line, match: Groups) -> None:
        self.summarize(count("failures|errors", line.bare))

    @on(r"Interrupted\. Exiting", hint=r"Interrupted\. Exiting")
    def interrupted(self, line: Line, match: Groups) -> None:
        self.failed_outside_tests()

    @on(r"(?:\d+\) )?(?:Failure|Error):$", hint=["Failure:", "Error:\n", "Error:\r", "Error:\x1b"])
    def entry(self, line: Line, match: Groups) -> None:
        for below in line.after(1):
            if heading := _HEADING.match(below.bare):
                self._record(below, heading["test"] or f"{heading['owner']}#{heading['method']}", heading["file"])

    # ERROR StockTest#test_is_counted (0.12s)
    @on(rf"(?:FAIL|ERROR) {ID} \([\d.]+s\)$", hint=["FAIL", "ERROR"])
    def progress_entry(self, line: Line, match: Groups) -> None:
        self._record(line, match["test"])

    @on(r'.*?(?:FAIL|ERROR)\["test_', hint=["FAIL", "ERROR"])
    def old_progress_entry(self, line: Line, match: Groups) -> None:
        line, match = prefer_untagged(line, match)
        for below in line.after(1):
            if heading := _REVERSED_ID.match(below.bare):
                self._record(below, f"{heading['owner']}#{heading['method']}")

    # test_counts_stock   ERROR (0.00s)
    @on(r"(?P<method>test_.*?\S) ++(?:FAIL|ERROR) \([\d.]+s\)$", hint=["FAIL", "ERROR"])
    def spec_entry(self, line: Line, match: Groups) -> None:
        """Record a failure of the spec reporter. Its class stands above, after an empty line."""
        heading = ""
        for above in line.before(FAR):
            if not above.bare and heading:
                break
            heading = above.bare if above.indent < line.indent and not _WRAPPING.match(above.bare) else ""
        self._record(line, f"{heading}#{match['method']}".removeprefix("#"))

    @on(r".*\[BUG\] ", hint=r"\[BUG\] ")
    def interpreter_crashed(self, line: Line, match: Groups) -> None:
        self.died(prefer_untagged(line, match)[0])

    def died(self, line: Line) -> None:
        """Blame the test that was running. With `--verbose`, a test's line stays without a time while it runs."""
        if self.running:
            started = first_match(re.compile(rf"{ID} =(?P<time> [\d.]+ s =)?(?: |$)"), [line, *line.before(20)])
            if started and not started["time"]:
                error = line.bare.partition("[BUG] ")[2] or UNFINISHED
                self.blame(line, started["test"], error=error, excerpt=[line])

    def _record(self, line: Line, test: str, file: str | None = None) -> None:
        body = until(_END_OF_ENTRY, line.after(100))
        rerun = first_match(_RAILS_RERUN, body)
        body = until(_RAILS_RERUN, body)
        place = rerun or first_match(_TEST_FILE, body)
        error = _WRAPPING.sub("", gist(until(BLANK, body)))
        draft = self.fail(line, test, error=error, excerpt=[line, *body], file=place["file"] if place else file)
        draft.target = rerun and rerun["place"]
