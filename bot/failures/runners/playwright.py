"""Playwright Test, with any of its console reporters."""

from collections.abc import Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import WATCHED, Groups, on, on_pass
from bot.failures.runners.blocks import FAR, NUMBERED, exact_pattern, gist, until
from bot.failures.runners.javascript import JavaScriptRunner

PLACE = r"(?:\[(?P<project>[^\]]+)\] › )?(?P<file>[^\s›][^›]*?\.\w+):\d+:\d+ › "
GROUP = r"(?P<count>\d{1,9}) (?P<word>failed|flaky|interrupted|skipped|did not run|passed(?= \()|errors? w)"

# [webkit] › a.spec.ts:3:1 › pays ───────
_ID = regex(rf"{PLACE}(?P<titles>.+)")
_GROUP = regex(GROUP)
_END_OF_ERROR = regex(rf"\d+\) |Retry #\d|attachment #|Error Context:|\[\d+/\d+\] |[✓✘] |{GROUP}")
_TRAILER = regex(r"(?: \(retry #\d+\))?(?: \([\d.]+(?:ms|s|m|h)\))?$")


class Playwright(JavaScriptRunner):
    name = "playwright"

    def __init__(self) -> None:
        super().__init__()
        self._read_to = 0
        self._retried: list[str] = []
        """The tests that failed before this run, if it is one of only such tests."""
        self._is_announced = False

    def identify(self, test: str) -> tuple[str, str]:
        """The name and family of a Playwright test, without its project and line number.

        The project is a parameter, and the line number changes with every edit above it.
        """
        parts = _ID.match(test)
        return test.rpartition(" › ")[2], f"{parts['file']} › {parts['titles']}" if parts else test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        if not (parts := _ID.match(draft.test)):
            return []
        project = [f"--project={parts['project']}"] if parts["project"] else []
        title = exact_pattern(self.identify(draft.test)[0])
        return ["npx", "playwright", "test", parts["file"].replace("\\", "/"), "-g", title, *project]

    @on(r".*playwright.* --last-failed", hint="--last-failed")
    def rerun_command(self, line: Line, match: Groups) -> None:
        self._is_announced = bool(self.drafts)

    @on(r"Running (?P<count>\d{1,9}) tests? using \d+ worker", hint=[" tests using ", " test using "])
    def header(self, line: Line, match: Groups) -> None:
        self.begin()
        failed = [test for test, draft in self.drafts.items() if draft.outcome == "failed" and test == draft.test]
        self._retried = failed if self._is_announced or int(match["count"]) <= len(failed) else []
        for test in self._retried:
            self.watch(test.rpartition(" › ")[2])

    # -  2 [desktop] › cart.spec.js:6:3 › Cart › ships abroad
    @on_pass(rf"(?P<mark>✓|ok|-) ++(?:\d+ )?(?P<test>{PLACE}.+)", hint=[" › "])
    def pass_or_skip(self, line: Line, match: Groups) -> None:
        self.saw(line, _TRAILER.sub("", match["test"]), "skipped" if match["mark"] == "-" else "passed", match["file"])

    # ✘  4 [desktop] › cart.spec.js:8:3 › Cart › answers in the end (11ms)
    @on(rf"[✘x] ++(?:\d+ )?(?P<test>{PLACE}.+)", hint=["✘", "  x  "])
    def crossed_out(self, line: Line, match: Groups) -> None:
        """Suspect a crossed-out test. A test that is expected to fail gets a cross too, so the summary decides."""
        self.suspect(line, _TRAILER.sub("", match["test"]), error="").file = match["file"]

    # ✓  5 [desktop] › cart.spec.js:8:3 › Cart › answers in the end (retry #1) (9ms)
    @on(rf"(?:✓|ok) ++(?:\d+ )?(?P<test>{PLACE}.+)", hint=[r"\(retry #", WATCHED])
    def passed_on_retry(self, line: Line, match: Groups) -> None:
        test = _TRAILER.sub("", match["test"])
        if "(retry #" in match["test"] or test in self._retried:
            self.passed(test)

    # 2) [desktop] › cart.spec.js:10:1 › waits for the bank ============================================
    @on(rf"\d+\) (?P<test>{PLACE}.+)", hint=NUMBERED)
    def entry(self, line: Line, match: Groups) -> None:
        """Record a numbered failure. Its title may go on with the step that failed, which is no part of the id."""
        test = titled = _unpadded(match["test"])
        while test and test not in self.drafts:
            test = test.rpartition(" › ")[0]
        body = until(_END_OF_ERROR, line.after())
        was_flaky = bool(test) and self.drafts[test].outcome == "flaky"
        self.fail(line, test or titled, error=gist(body), excerpt=[titled, *body], file=match["file"])
        if was_flaky:
            self.passed(test)

    @on(
        r"\d+ (?:failed|flaky|interrupted|did not run|passed \([\d.]+(?:ms|s|m|h)\))$",
        hint=["ailed", " flaky", " interrupted", " did not run", r"\d passed"],
    )
    def summary(self, line: Line, match: Groups) -> None:
        is_listed = any(_ID.match(below.bare) for below in line.after(1))
        if line.start < self._read_to or not (is_listed or self.running):
            return
        word, failed, passed, stopped, last = "", 0, 0, False, line
        for below in (line, *line.after(FAR)):
            if group := _GROUP.match(below.bare):
                word = group["word"]
                failed += int(group["count"]) if word in ("failed", "flaky") else 0
                passed += int(group["count"]) if word == "passed" else 0
                if word in ("interrupted", "did not run"):
                    stopped = True
                    self.cut_short()
                elif word.startswith("error") and not stopped:  # Stopping at a failure counts as such an error.
                    self.failed_outside_tests()
            elif parts := _ID.match(_unpadded(below.bare)):
                self._settle(below, parts, word)
            else:
                break
            self._read_to, last = below.end, below
        self.summarize(failed, more_lines=last.number - line.number)
        self.listing.end_run(passed)
        self._end_retry(passed, line)

    def _end_retry(self, passed: int, summary: Line) -> None:
        """Mark the tests of a retry as flaky if the counts show that all passed.

        The dot reporter names no pass. After `--last-failed`, as many passes as tests were due leave no doubt.
        """
        due = [test for test in self._retried if test in self.drafts and self.drafts[test].last_line < summary.number]
        if self._is_announced and passed == len(due):
            for test in due:
                self.passed(test)
        self._retried, self._is_announced = [], False

    def _settle(self, line: Line, parts: Groups, word: str) -> None:
        test = parts[0]
        # Only the list reporter names a test before its entry does, whose title may go on with a step.
        for with_step in (
            [] if test in self.drafts else [known for known in self.drafts if known.startswith(f"{test} › ")]
        ):
            self.rename(with_step, test)
        if word == "interrupted":
            self.forget(test)
        else:
            self.fail(line, test, file=parts["file"]).outcome = "flaky" if word == "flaky" else "failed"


def _unpadded(title: str) -> str:
    stripped = title.rstrip("─=")
    return stripped.rstrip() if stripped.endswith(" ") else title
