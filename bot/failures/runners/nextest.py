"""cargo-nextest, whose ids are a binary and a test's path in it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import WATCHED, Groups, Runner, on, on_pass
from bot.failures.runners.blocks import FAR, count, until
from bot.failures.runners.rust import RustRunner, name_and_family, panic

TIMED_TEST = r" \[[> ]*+[\d.]+s\] (?:\[[\d/ ]+\] )?(?:\([\d/ ─-]+\) )? *+(?P<binary>\S+) +(?P<path>\S.*)"
FAILED = r"FAIL(?: \+ LEAK)?|FL\+LK|LEAK-FAIL|LKFAIL|XFAIL|TIMEOUT|TMT|ABORT|SIG ?[A-Z\d]+|ABRT|SEGV|KILL|BUS|ILL|RETRY"

_STATUS = regex(r"[A-Z\d][A-Za-z\d /+-]{2,16} \[[> \d.s]{9,}\] |─{12}$|-{12}$")


class Nextest(RustRunner):
    name = "nextest"
    _past_summary = False
    """Whether the summary has come. From there on, a slow test is one that has ended."""

    def identify(self, test: str) -> tuple[str, str]:
        binary, _, path = test.partition(" ")
        name, family = name_and_family(path)
        return name, f"{binary} {family}"

    def command(self, draft: DraftFailure) -> Sequence[str]:
        binary, _, path = draft.test.partition(" ")
        return ["cargo", "nextest", "run", "-E", f"binary_id(={binary}) & test(={path})"]

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Take over the details that Cargo's reader found, since each test's output is a libtest run of its own."""
        libtest, by_path = runners["cargo"], defaultdict(list)
        for draft in self.drafts.values():
            by_path[draft.test.partition(" ")[2]].append(draft)
        for key, inner in list(libtest.drafts.items()):
            for draft in by_path[inner.test]:
                draft.error, draft.file = draft.error or inner.error, draft.file or inner.file
                draft.excerpt = draft.excerpt or inner.excerpt
                libtest.forget(key)

    @on(r"Starting \d+ tests? across \d+ binar", hint=r" across ")
    def header(self, line: Line, match: Groups) -> None:
        self.begin()
        self._past_summary = False

    # Summary [   0.006s] 1/5 tests run: 0 passed, 1 failed, 0 skipped
    @on(r"Summary \[ *[\d.]+s\] \d+(?P<partly>/\d+)? tests? run: (?P<counts>.*)", hint=[" test run: ", " tests run: "])
    def summary(self, line: Line, match: Groups) -> None:
        if match["partly"]:
            self.cut_short()
        self.summarize(count("failed|timed out|exec failed", match["counts"]))
        self.listing.end_run(count("passed", match["counts"]))
        self.slow.clear()
        self._past_summary = True

    # SIGABRT [   0.006s] (2/2) shop::crash recurses
    @on(
        rf"(?:TRY \d+ |\d+/\d+ )?(?P<word>{FAILED}){TIMED_TEST}",
        hint=["FAIL", "TIMEOUT", "TRY ", "ABORT", " SIG"],
    )
    def failure(self, line: Line, match: Groups) -> None:
        test = _id(match)
        self.slow.pop(test, None)
        output = until(_STATUS, line.after(FAR))
        error, file = panic(output, match["path"])
        if match["word"] in ("TIMEOUT", "TMT"):
            error = "Test timed out"
        elif "FAIL" not in match["word"] and match["word"] not in ("RETRY", "FL+LK"):
            error = error or f"Test crashed: {match['word']}"
        self.fail(line, test, error=error, excerpt=[line.bare, *output] if error else (), file=file)

    # PASS [   0.005s] (1/2) shop::bank opens
    @on_pass(rf"(?:TRY \d+ )?(?:PASS|LEAK){TIMED_TEST}", hint=["PASS ", r"PASS\x1b", "LEAK"])
    def pass_line(self, line: Line, match: Groups) -> None:
        self.saw(line, _id(match), "passed")

    @on_pass(r"SKIP \[ +\] (?:\([ ─-]+\) )? *(?P<binary>\S+) +(?P<path>\S+)$", hint=["SKIP ", r"SKIP\x1b"])
    def skip_line(self, line: Line, match: Groups) -> None:
        self.saw(line, _id(match), "skipped")

    # TRY 2 PASS [   0.005s] (1/2) shop::bank answers_in_the_end
    @on(rf"(?:TRY \d+ (?:PASS|LEAK)|FLAKY \d+/\d+){TIMED_TEST}", hint=["TRY ", "FLAKY"])
    def passed_on_retry(self, line: Line, match: Groups) -> None:
        self.slow.pop(_id(match), None)
        self.fail(line, _id(match))
        self.passed(_id(match))

    # --- TRY 3 STDERR:   shop::it cart::test_adds ---
    @on(r"--- TRY \d+ STD(?:OUT|ERR): +(?P<binary>\S+) (?P<path>\S+) ---$", hint="TRY ")
    def retried_output(self, line: Line, match: Groups) -> None:
        """Record a failure from the heading of a retried test's output.

        People paste this heading without the verdict above it. Only a test that has failed is tried again.
        """
        if _id(match) not in self.drafts:
            output = until(_STATUS, line.after())
            error, file = panic(output, match["path"])
            self.fail(line, _id(match), error=error, excerpt=[line, *output], file=file)

    # SLOW [>  1.000s] (───) shop::bank hangs
    @on(rf"(?:TRY \d+ )?SLOW(?= \[>){TIMED_TEST}", hint=" SLOW")
    def slow_test(self, line: Line, match: Groups) -> None:
        if not self._past_summary:
            self.note_slow(line, _id(match))

    @on(rf"(?:PASS|LEAK|SLOW){TIMED_TEST}", hint=WATCHED)
    def slow_test_passed(self, line: Line, match: Groups) -> None:
        self.slow.pop(_id(match), None)


def _id(match: Groups) -> str:
    return f"{match['binary']} {match['path']}"
