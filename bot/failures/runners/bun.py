"""`bun test`, which prints a test's error above its verdict."""

import re
from collections.abc import Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, on
from bot.failures.runners.blocks import BLANK, FAR, count, exact_pattern, first_match, gist, until
from bot.failures.runners.javascript import JavaScriptRunner

TEST = r"(?P<test>.+?)(?P<retried> \(attempt \d+\))?(?P<time> \[[\d.]+m?s\])?$"
FILE = r"(?:::group::)?(?P<file>\S+\.[cm]?[jt]sx?):$"

# cart.test.js:
_FILE = regex(FILE)
_PREVIOUS = regex(rf"\((?:pass|fail|skip|todo)\) |[✓✗»] |\d+ tests? failed:|{FILE}")
_THROWN = regex(r"(?:error|\w*Error): ")
_ANNOTATION = regex(r"::error ")


class Bun(JavaScriptRunner):
    name = "bun"

    def __init__(self) -> None:
        super().__init__()
        self._file: str | None = None
        self._last_failure = 0
        self._in_recap = False

    def identify(self, test: str) -> tuple[str, str]:
        return test.rpartition(" > ")[2], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        seed = [f"--seed={draft.runner_seed}"] if draft.runner_seed else []
        title = exact_pattern(self.identify(draft.test)[0])
        return ["bun", "test", *filter(None, [draft.file]), "-t", title, *seed]

    @on(r"bun test v\d", hint="bun test ")
    def header(self, line: Line, match: Groups) -> None:
        if "(" in line.bare:
            self.begin()

    # (fail) a title on its own [7.89ms]
    @on(rf"(?:\(fail\)|(?P<cross>✗)) {TEST}", hint=[r"\(fail\) ", "✗"])
    def failure(self, line: Line, match: Groups) -> None:
        """Record a failed test.

        In colour its mark is a cross, which many tools print, so a cross needs more evidence.
        """
        if not match["cross"] or self.running or (match["time"] and " > " in match["test"]):
            self._record(line, match["test"])

    # ✓ Cart > answers in the end (attempt 2) [0.01ms]
    @on(rf"(?:\(pass\)|✓) {TEST}", hint=r"\(attempt ")
    def passed_on_retry(self, line: Line, match: Groups) -> None:
        if match["retried"] and (self.running or line.bare.startswith("(")):
            self._record(line, match["test"]).outcome = "flaky"

    @on(r"\d+ tests? failed:$", hint=[" tests failed:", " test failed:"])
    def recap(self, line: Line, match: Groups) -> None:
        self._in_recap = self.running

    @on(r"Bailed out after \d", hint="Bailed out after")
    def bailed(self, line: Line, match: Groups) -> None:
        self.cut_short()

    @on(r"Ran \d+ tests? across \d+ files?\.", hint=" across ")
    def summary(self, line: Line, match: Groups) -> None:
        counts = "\n".join(above.bare for above in until(BLANK, line.before(10)))
        if count("error", counts):
            self.failed_outside_tests()
        if seed := re.search(r"--seed=(\d+)", counts):
            self.seed_drafts(seed[1])
        self.summarize(count("fail", counts))
        self._in_recap = False

    def _record(self, line: Line, test: str) -> DraftFailure:
        if header := first_match(_FILE, line.before(min(FAR, line.number - self._last_failure))):
            self._file = header["file"]
        self._last_failure = line.number
        known = self.drafts.get(test)
        if known and (self._in_recap or known.file == self._file):
            return self.fail(line, test)
        output = until(_ANNOTATION, until(_PREVIOUS, line.before(100))[::-1])
        start = next((index for index, above in enumerate(output) if _THROWN.match(above.bare)), len(output))
        notes = [below.bare.removeprefix("^ ") for below in line.after(1) if below.bare.startswith("^ ")]
        thrown = [*output[start : start + 1], *until(_THROWN, output[start + 1 :])]
        error = gist(notes) or gist(thrown).removeprefix("error: ")
        excerpt = [line.text, *notes] if notes else [above.text for above in (*output[max(0, start - 7) :], line)]
        return self.fail(line, test, error=error, excerpt=excerpt, file=self._file)
