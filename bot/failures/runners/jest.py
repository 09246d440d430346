"""Jest, with `retryTimes` and `--randomize`."""

import re
from collections.abc import Mapping, Sequence

from bot.failures.drafts import MAX_FAILURES, DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, on, on_pass
from bot.failures.runners.blocks import count, exact_pattern, first_match, first_text, gist, indented, until
from bot.failures.runners.javascript import JavaScriptRunner, stack_file
from bot.failures.runners.jest_tree import tests_under

FILE = r"(?:.* )?(?P<file>\S+\.(?:[cm]?[jt]sx?|coffee|vue))(?: \(.*\))?$"

_NOTICE = regex(
    r"Console$|(?:Validation|Deprecation|Multiple configs|Unrecognized CLI|Invalid (?:return|transformer|testPattern))"
    r"(?: (?:Error|Warning|Parameters?|found|value|module))?:?$"
)
_EVIDENCE = regex(r"expect\(|at .+:\d+:\d+\)?$|thrown: |: Timeout - |> ?\d+ \|")
_END_OF_RETRY = regex(r"RETRY \d|LOGGING RETRY|FAIL |PASS ")
_NEXT = regex("● ")
_SEED = regex(r"Seed: +(?P<seed>-?\d+)$")


class Jest(JavaScriptRunner):
    name = "jest"

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[object, str] = {}
        """The file whose failures are being listed, by the tags on its lines."""
        self._retried: dict[str, tuple[Line, list[Line]]] = {}
        self._crossed: dict[str, Line] = {}
        self._listed: set[tuple[object, str]] = set()
        self._ran: dict[object, dict[str, Line]] = {}
        """The files that ran and whose tests are not named, by the tags on their lines."""

    def identify(self, test: str) -> tuple[str, str]:
        """The name and family of a Jest test.

        The family is the full name, which is all that a retry's notice and the XML report give.
        """
        return test.rpartition(" › ")[2], _full_name(test)

    def command(self, draft: DraftFailure) -> Sequence[str]:
        seed = ["--randomize", f"--seed={draft.runner_seed}"] if draft.runner_seed else []
        return ["npx", "jest", *filter(None, [draft.file]), "-t", exact_pattern(_full_name(draft.test)), *seed]

    # FAIL  ./cart.test.js
    @on(
        rf"(?:FAIL |(?:::group::)?Errors thrown in ){FILE}",
        hint=["FAIL", "Errors thrown in"],
    )
    def failed_file(self, line: Line, match: Groups) -> None:
        if " > " not in line.bare:
            self._files[line.tags] = match["file"].removeprefix("./")
            self.failures_follow()
            self._list_file(line, self._files[line.tags])

    # PASS  src/cart.test.js (5.1 s)
    @on_pass(rf"PASS {FILE}", hint=["PASS ", r"PASS\x1b"])
    def passed_file(self, line: Line, match: Groups) -> None:
        self._list_file(line, match["file"].removeprefix("./"))

    def _list_file(self, line: Line, file: str) -> None:
        """List the tests under a file's line, or keep the file for the summary.

        A failed file is named again in the closing list, without its tests.
        """
        tests = list(tests_under(line))
        for test, result in tests:
            self.saw(line, test, result, file)
        if tests:
            self._listed.add((line.tags, file))
            self.listing.ended_scopes.add(file)
        elif (line.tags, file) not in self._listed and first_text(line.after(2)) != "● Test suite failed to run":
            self._ran.setdefault(line.tags, {})[file] = line

    @on(r"● Test suite failed to run$", hint="●")
    def failed_suite(self, line: Line, match: Groups) -> None:
        body = indented(line, 100)
        self.cut_short()
        self._ran.get(line.tags, {}).pop(file := self._files.get(line.tags, ""), None)
        self.failed_outside_tests(first_text(body), scope=file, excerpt=[line, *body])

    # Jest: Coverage for lines (85.71%) does not meet "global" threshold (100%)
    @on(r"Jest: .*(?:threshold|[Cc]overage data for )", hint="Jest: ")
    def coverage_too_low(self, line: Line, match: Groups) -> None:
        self.failed_outside_tests()

    @on(r"● (?P<test>\S.*|.*› .*)", hint="●")
    def failure(self, line: Line, match: Groups) -> None:
        """Record the failed test after a `●`.

        Jest's notices, and other tools, use this bullet too. A test's message may quote a whole run.
        """
        test = match["test"].lstrip(" ›")
        if _NOTICE.match(test) or first_text(line.before(1)).startswith("console."):
            return
        # The first line of a paste often loses its indentation, so that the next failure seems to stand under it.
        body = indented(line, 500) if line.indent else until(_NEXT, indented(line))
        file = self._files.get(line.tags)
        under_file = file and line.indent and body and not body[0].bare
        if " › " in test or under_file or first_match(_EVIDENCE, body):
            self.fail(line, test, error=gist(body), excerpt=[line, *body], file=file or stack_file(body))
            self.quote(body if line.indent else ())

    @on(r"✕ (?P<title>.+) \(\d+(?:\.\d+)? ?m?s\)$", hint="✕")
    def crossed_out(self, line: Line, match: Groups) -> None:
        self.failures_follow()
        if len(self._crossed) < MAX_FAILURES:
            self._crossed.setdefault(match["title"], line)

    @on(r"LOGGING RETRY ERRORS +(?P<name>.+)", hint="LOGGING RETRY")
    def retry(self, line: Line, match: Groups) -> None:
        if len(self._retried) < MAX_FAILURES:
            self._retried[match["name"]] = line, until(_END_OF_RETRY, list(line.after(30))[1:])

    # Tests:   1 passed, 1 total
    @on(r"Tests: +(?P<counts>(?:\d+ \w+, )*\d+ total)$", hint="Tests: ")
    def summary(self, line: Line, match: Groups) -> None:
        if re.search(r" \d+ of \d+ total", suites := first_text(line.before(1))) and "skipped" not in suites:
            self.cut_short()
        failed = {_full_name(draft.test) for draft in self.drafts.values()}
        for name, (start, body) in self._retried.items():
            if name not in failed:
                self.fail(start, name, error=gist(body), excerpt=body, file=stack_file(body)).outcome = "flaky"
        if seed := first_match(_SEED, line.before(2)):
            self.seed_drafts(seed["seed"])
        self.summarize(count("failed", match["counts"]), more_lines=first_text(line.after(1)).startswith("Snapshots"))
        self._list_files(self._ran.pop(line.tags, {}), suites, match["counts"])
        self._files.pop(line.tags, None)
        self._retried = {}

    def _list_files(self, files: Mapping[str, Line], suites: str, counts: str) -> None:
        """List the files that ran, as passed if the run skipped no test.

        A file's line does not tell whether a test was skipped, but the summary tells whether any was.
        """
        for file, line in files.items():
            self.saw_file(line, file, "ran" if count("skipped|todo", counts) else "passed", is_in_ids=False)
        passed = count("passed", counts)
        are_all_named = len(files) >= count("passed|failed", suites) > 0
        self.listing.end_run(passed, in_groups=passed if are_all_named else 0)

    def ended(self, last: Line) -> None:
        """Record the crossed-out titles if no failure was found. A pasted piece of the verbose list has titles only."""
        if not self.drafts:
            for title, line in self._crossed.items():
                self.fail(line, title, excerpt=[line], file=self._files.get(line.tags))


def _full_name(test: str) -> str:
    return test.replace(" › ", " ")
