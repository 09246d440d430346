"""pytest, with xdist, rerunfailures, timeout, subtests, randomly and sugar.

A failure can show in three places: its progress line, its section, whose title has no file, and the short summary.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.paths import repository_path
from bot.failures.runner import LINE_END, WATCHED, Groups, on
from bot.failures.runners.blocks import count, first_match, first_text, indented, until, until_outside_runs
from bot.failures.runners.pytest_passes import (
    ID,
    MOVED,
    STARTED,
    VERDICT,
    WORKER,
    FileProgress,
    PytestPasses,
    files_after,
    plain_id,
)
from bot.failures.tracebacks import FRAME, failure_in, message

COUNTS = r"(?P<counts>(?:\d+ [a-z -]+, )*+\d+ [a-z -]+?|no tests ran) in \d[\d.]*(?:s| seconds)"
BANNER_ENDS = (" ====", " ===\n", " ===\r", " ===\x1b")
FAILING_SECTIONS = ("FAILURES", "ERRORS", "RERUNS")

_PASSED = rf"(?={WORKER}PASSED |.* PASSED\b)(?:{WORKER}PASSED )?{ID}(?: |$)"
_LONG_TITLE = r"(?=[\w\[].{69})(?:ERROR at \w+ of |\[doctest\] )?[\w.]++(?:\[.*\])?"
# ______________________ TestDiscount.test_code[a - b [c]] _______________________
_TITLE = regex(rf"(?:[_―]++ |(?={_LONG_TITLE} _$))(?!_ )(?P<title>.+) [_―]+$")
_TEST_TITLE = regex(r"(?:\[doctest\] \S+|(?:\w+\.)*test\w*(?:\[.*\])?)$")
_PHASE = regex(r"ERROR at (?:setup|teardown|call) of ")
_SUBTEST = regex(r"(?<=[\w\]]) [(\[].*")
_SECTION_END = regex(rf"{_TITLE.pattern}|===+ .+ ===+$|!!!+ |-+ coverage: platform |FAIL Required test coverage")
# rootdir: /home/runner/work/shop/shop/api, configfile: pytest.ini
_ROOT = regex(r"rootdir: (?P<path>[^,]+)")
# A test that runs pytest, as with `pytester`, shows that session among its captured output.
_NESTED = regex(r"=+ (?:test session starts|FAILURES) =+$")
_COUNTS = regex(rf"(?:=+ )?{COUNTS}")
_INTERPRETER = regex(r" -- \S*[/\\].*")
_CAPTURED = regex(r"-+ (?:Captured|generated|coverage)")
_PLACE = regex(r"(?P<file>[^\s:]+\.py):\d+:(?: |$)")


class Pytest(PytestPasses):
    name = "pytest"

    def __init__(self) -> None:
        super().__init__()
        self._section: str | None = None
        self._by_title: dict[str, list[str]] = {}
        """The ids that this run has named, under the title that their section would have."""
        self._unnamed: dict[str, list[str]] = {}
        """The sections that this run has not yet given an id, by title."""
        self._retried: set[str] = set()
        self._final: set[str] = set()
        self._subtests_failed = 0
        self._erred: set[str] = set()
        self._error_sections = 0
        self._header: tuple[int, list[Line]] | None = None
        """The number of this session's first line, and the lines above it."""
        self._is_retry = False
        """Whether this session says that it runs the tests that failed."""
        self._only_retried: str | None = None
        self._failed_in_subtests: set[str] = set()
        """The tests of which only a subtest has failed so far, which a retry of the whole test undoes."""
        self._platform = ""
        self._first_session = "", 0
        """The platform of the last session that was no retry, and how many tests it ran."""

    def identify(self, test: str) -> tuple[str, str]:
        if test.startswith("[doctest] "):
            family, leaf = test, test.removeprefix("[doctest] ")
        else:
            family = test.partition("[")[0]
            leaf = family.rpartition("::")[2]
        return leaf if leaf.endswith((".rst", ".txt", ".md", ".py")) else leaf.rpartition(".")[2], family

    def command(self, draft: DraftFailure) -> Sequence[str]:
        name, family = self.identify(draft.test)
        seed = [f"--randomly-seed={draft.runner_seed}"] if draft.runner_seed else []
        if "::" not in draft.test:
            return ["pytest", *seed, "-k", name]
        return ["pytest", *seed, draft.test if len(draft.test) < 500 else family]

    @on(r"Using --randomly-seed=(?P<seed>\d+)", hint="Using --randomly-seed")
    def random_order(self, line: Line, match: Groups) -> None:
        self.seed = match["seed"]

    # ================== 1 failed, 1 passed, 3 deselected in 0.13s ===================
    @on(
        rf"(?:=+ )?{COUNTS}(?: \([\d:]+\))?(?: =+)?$",
        hint=[*BANNER_ENDS, "ailed", r"\d passed", "1 error in ", " errors in "],
    )
    def summary(self, line: Line, match: Groups) -> None:
        counts = {word: int(count) for count, word in re.findall(r"(\d{1,9}) (failed|error)", match["counts"])}
        self._list_files(match["counts"])
        self._end_run(counts.get("failed", 0), counts.get("error", 0))
        self._note_retries(line, count("passed", match["counts"]), count("passed|failed", match["counts"]))
        self._is_retry, self._only_retried = False, None

    @on(r"Results \(\d[\d.]*s(?: \([\d:]+\))?\):$", hint=r"Results \(")
    def sugar_summary(self, line: Line, match: Groups) -> None:
        counts = (re.fullmatch(r"(\d{1,9}) failed", below.bare) for below in line.after(4))
        self.listing.leave_gap()
        self._end_run(sum(int(count[1]) for count in counts if count), 0)
        self.account_for(line.number, line.number + len(indented(line)))

    @on(r"=+ test session starts =+$|Test session starts \(platform", hint="est session starts")
    def header(self, line: Line, match: Groups) -> None:
        self.begin()
        self._section = ""
        self._files = files_after(line)
        root = first_match(_ROOT, line.after(12))
        self._header, self._platform = (
            (line.number, list(line.before(5))),
            _INTERPRETER.sub("", first_text(line.after(1))),
        )
        self.folder = self.folders.from_root(root["path"]) if root else ""
        self.set_aside((test for test, draft in self.drafts.items() if draft.folder != self.folder))

    @on(r"={3,} (?P<section>[A-Za-z][\w -]+) ={3,}$", hint=BANNER_ENDS)
    def banner(self, line: Line, match: Groups) -> None:
        section = match["section"]
        if section in (*FAILING_SECTIONS, "XFAILURES", "XPASSES", "PASSES") or "summary" in section:
            self._section = section
        if section in FAILING_SECTIONS:
            self._read_sections(line, None)

    @on(r"!{3,} .*(?:Interrupt|stopping after|Exit)|INTERNALERROR>", hint=[" !!!", "INTERNALERROR> Traceback"])
    def stop(self, line: Line, match: Groups) -> None:
        self.cut_short()
        self._retried.clear()
        self._files.is_selection = True
        if line.bare.startswith("INTERNALERROR>"):
            trace = [line, *takewhile(lambda below: below.bare.startswith("INTERNALERROR>"), line.after(500))]
            texts = [below.bare.removeprefix("INTERNALERROR> ") for below in trace]
            self.failed_outside_tests(failure_in(texts), excerpt=trace[-100:])
        elif "during collection" in line.bare and self.errors:
            self.account_for_line()
        elif "stopping after" not in line.bare:
            self.failed_outside_tests()

    @on(r"FAIL Required test coverage of ", hint="FAIL")
    def coverage_too_low(self, line: Line, match: Groups) -> None:
        """Record missed coverage as a failure without a history.

        Only the figures tell one such failure from another.
        """
        self.failed_outside_tests()

    # run-last-failure: rerun previous 1 failure
    @on(
        r"run-last-failure: rerun previous|stepcurrent: .* Running only (?P<only>.+)",
        hint=["rerun previous", "Running only"],
    )
    def second_session(self, line: Line, match: Groups) -> None:
        self._is_retry = True
        self._only_retried = match["only"]

    # ______________________ TestDiscount.test_code[a - b [c]] _______________________
    @on(_TITLE.pattern, hint=["___ ", r"\S _[\r\n\x1b]", rf" (?:__|___|_ |_\t){LINE_END}", "― "])
    def section(self, line: Line, match: Groups) -> None:
        title = _PHASE.sub("", match["title"])
        if title.startswith("ERROR collecting"):
            body = until(_SECTION_END, line.after(500))
            error = _error([below.text[line.indent :] for below in until(_CAPTURED, body)])
            file = title.removeprefix("ERROR collecting").strip()
            self._error_sections += 1
            self.cut_short()
            self.failed_outside_tests(error, scope=file, excerpt=[line, *body])
        elif self._is_failure(title):
            self._read_sections(line, title)

    # [gw0] node down: Not properly terminated
    @on(
        r"(?:\[gw\d+\] node down: |(?:worker|[Ss]lave) '?gw\d+'? crashed while running ['\"](?P<test>.+)['\"]$)",
        hint=["node down: ", "crashed while running"],
    )
    def crashed_worker(self, line: Line, match: Groups) -> None:
        self.cut_short()
        if match["test"]:
            self._name(line, match["test"]).describe(line.bare, [line.text], line.number)

    # FAILED tests/test_cart.py::test_total - assert 3 == 4
    @on(
        rf"{WORKER}(?P<word>FAILED|FAIL|ERROR|RERUN|SUBFAIL(?:ED)?(?: ?[(\[].*?[)\]])?) (?:\[[\d.]+s\] )?{ID}"
        rf"{MOVED}(?: - (?P<error>.*)| -?\.*)?$",
        hint=["FAIL", "ERROR", "RERUN"],
    )
    def verdict_then_id(self, line: Line, match: Groups) -> None:
        self._verdict(line, match, match["error"] or "")

    # tests/test_cart.py::test_saved ERROR   [ 37%]
    @on(
        rf"{ID}{MOVED} (?:.[ '])??(?P<word>FAILED|ERROR|RERUN)(?:', .*| +\[[^\]]*\].*| \(.*)?$",
        hint=["FAIL", "ERROR", "RERUN"],
    )
    def id_then_verdict(self, line: Line, match: Groups) -> None:
        """Read a test's id and the verdict that follows at once, or as `('RERUN', …)`.

        A later word is the test's output.
        """
        if not re.search(r" (?:PASSED|SKIPPED|XFAIL)\b", line.bare[match.end("test") :]):
            self._verdict(line, match, "")

    # PASSED tests/test_retries.py::test_second_time_lucky
    @on(_PASSED, hint=WATCHED)
    def pass_after_rerun(self, line: Line, match: Groups) -> None:
        self.passed(plain_id(match["test"]))

    @on(r".*?\+{5,} Timeout \+{5,}$|Timeout \(\d+:\d\d:\d\d\)!$", hint=[r"\+ Timeout \+", r"Timeout \("])
    def timeout(self, line: Line, match: Groups) -> None:
        if self._section not in FAILING_SECTIONS:
            self._blame(line.untagged() or line, "Timeout")

    def died(self, line: Line) -> None:
        if not self._section and (self.running or not self.summaries):
            self._blame(line, re.sub(r"^.*(?=Fatal Python error|Windows fatal)", "", line.bare))

    def _blame(self, line: Line, error: str) -> None:
        """Blame the test whose progress line has no verdict, or else the one in the stack that Python dumped."""
        dump = [line, *until(STARTED, line.after(150))]
        for above in (line, *line.before(300)):
            started = STARTED.match(above.bare)
            if VERDICT.search(above.bare[started.end() :] if started else above.bare[:30]):
                if started or above.bare.startswith(("[gw", "PASSED", "FAILED")):
                    break
            elif started:
                self.blame(line, plain_id(started["test"]), error=error, excerpt=dump).file = _file(started["test"])
                return
        frames = [frame for below in dump if (frame := FRAME.match(below.bare))]
        if self.running or any("_pytest" in frame["file"] for frame in frames):
            for frame in frames:
                if frame["function"].startswith("test") and "test" in frame["file"].rpartition("/")[2]:
                    file = repository_path(frame["file"]) or frame["file"].rpartition("-packages/")[2]
                    self.blame(line, f"{file}::{frame['function']}", error=error, excerpt=dump).file = file
                    return

    def _is_failure(self, title: str) -> bool:
        """Whether the section with this title is a failure's.

        Passing and expected failures have sections too, and other tools underline their titles the same way.
        """
        if self._section in FAILING_SECTIONS:
            word = _SUBTEST.sub("", title).partition("[")[0]
            return title in self._by_title or (title != "summary" and bool(re.fullmatch(r"[\w.]*", word)))
        return not self._section and bool(_TEST_TITLE.match(title))

    def _read_sections(self, line: Line, title: str | None) -> None:
        """Read this section and any that follow under a title so long that old pytest left out its underscores."""
        while True:
            body, is_whole = until_outside_runs(_ends_section, line.after(2000), starts=_NESTED, ends=_COUNTS)
            if title and is_whole:
                self.quote(body)
            if title:
                self._error_sections += self._section == "ERRORS"
                self._read_section(line, _PHASE.sub("", title), body)
            following = next((body[-1] if body else line).after(1), None)
            if not (following and _is_bare_title(following)):
                return
            line, title = following, following.bare

    def _read_section(self, line: Line, title: str, body: Sequence[Line]) -> None:
        shown = until(_CAPTURED, body)
        margin = min(shown_line.indent for shown_line in (line, *shown) if shown_line.bare)
        report = [below.text[margin:] for below in shown]
        if title.endswith(".py") and any("crashed while running" in text for text in report):
            return
        if "[" not in title.partition(" ")[0] and _SUBTEST.search(title):
            title = _SUBTEST.sub("", title)
            self._subtests_failed += 1
        error = _error(report)
        if not self._section and not error:
            return
        files = [place["file"] for text in report if (place := _PLACE.match(text))]
        file = next((file for file in files if "test" in file or title.startswith("[doctest]")), None)
        test = self._test_titled(title, file)
        was_flaky = test in self.drafts and self.drafts[test].outcome == "flaky"
        draft = self.fail(line, test, error=error, excerpt=[line.bare, *report], file=_file(test) or file)
        draft.take_seed(below.bare for below in body)
        if self._section == "RERUNS" and was_flaky:
            self.passed(test)
        elif self._section == "RERUNS" and test not in self._final:
            self._retried.add(test)
        else:
            self._final.add(test)

    def _test_titled(self, title: str, file: str | None) -> str:
        """The id of the test that a section's title stands for.

        Sections come in the order of the progress lines, so tests with one title get theirs in turn.
        """
        key = title.removeprefix("[doctest] ")
        if tests := self._by_title.get(key):
            without_section = (test for test in tests if test in self.drafts and not self.drafts[test].excerpt)
            return next(without_section, tests[-1])
        namesake = self.drafts.get(title)
        test = f"{file}::{title}" if namesake and file and namesake.file not in (None, file) else title
        if test not in self._unnamed.setdefault(key, []):
            self._unnamed[key].append(test)
        return test

    def _verdict(self, line: Line, match: Groups, error: str) -> None:
        test = plain_id(match["test"])
        retry = match["word"] == "RERUN"
        if match["word"].startswith("SUB") and test not in self._final:
            self._failed_in_subtests.add(test)
        elif retry and test in self._failed_in_subtests:
            self._final.discard(test)
        elif retry and test in self.drafts:
            return
        if not match["word"].startswith("SUB"):
            self._failed_in_subtests.discard(test)
        draft = self._name(line, test)
        draft.error = draft.error or error
        if match["word"] == "ERROR":
            self._erred.add(test)
        self._subtests_failed += match["word"].startswith("SUB")
        if retry:
            self._retried.add(test)
            self.watch(self.identify(test)[0])
        else:
            self._final.add(test)

    def _name(self, line: Line, test: str) -> DraftFailure:
        """Record a test by its full id, which takes over the section that was known by its title alone."""
        path, bracket, parameters = test.partition("::")[2].partition("[")
        title = path.replace("::", ".") + bracket + parameters
        if test not in self._by_title.get(title, ()) and (sections := self._unnamed.get(title)):
            section = next((key for key in sections if key.startswith(f"{_file(test)}::")), sections[0])
            sections.remove(section)
            self.rename(section, test)
            self._final.discard(section)
        if test not in self._by_title.setdefault(title, []):
            self._by_title[title].append(test)
        draft = self.fail(line, test)
        draft.file = _file(test)
        return draft

    def _note_retries(self, summary: Line, passed: int, ran: int) -> None:
        """Mark failed tests as flaky if this session retried them and they passed.

        A session that runs only failed tests, on the Python of the larger one that they failed in, retries them.
        """
        failed = [test for test, draft in self.drafts.items() if draft.outcome == "failed" and test == draft.test]
        if not (passed and (self._is_retry or ran <= len(failed))) or not (header := self._header):
            self._first_session = self._platform, ran
            return
        is_announced = self._is_retry or any(re.search(r"(?i)\bre-?(?:try|run)", above.bare) for above in header[1])
        if self._first_session[0] == self._platform and (is_announced or ran < self._first_session[1]):
            lines = takewhile(lambda above: above.number > header[0], summary.before(2000))
            passes = {plain_id(found["test"]) for above in lines if (found := re.match(_PASSED, above.bare))}
            due = [test for test in failed if (self._only_retried or test).endswith(test)]
            due = [test for test in due if self.drafts[test].last_line < header[0]]
            # Without -v no name shows, but as many passes as there are tests that did not fail again leave no doubt.
            for test in due:
                if test in passes or (not passes and is_announced and passed == len(due)):
                    self.passed(test)

    def _end_run(self, failed: int, errors: int) -> None:
        """End the session, and settle its retries and counts.

        A test that was retried and never got a final failure has passed. One test can both fail and err.
        """
        for test in self._retried - self._final:
            if not re.search("R[sxX]", self._files.marks.get(_file(test) or "", "")):
                self.passed(test)
        self._files = FileProgress()
        if len(self._final) > failed + errors:
            # A test's own output can look like a verdict or like a section's title.
            for draft in filter(None, map(self.drafts.get, self._final)):
                if not draft.error and not (draft.excerpt and "::" in draft.test):
                    self.forget(draft.test)
        if errors > max(len(self._erred), self._error_sections):
            self.failed_outside_tests()
        self._erred, self._error_sections = set(), 0
        self.summarize(max(failed - self._subtests_failed, errors))
        self._section, self._subtests_failed = None, 0
        self._by_title, self._unnamed, self._retried, self._final = {}, {}, set(), set()


def _is_bare_title(line: Line) -> bool:
    return line.indent == 1 and bool(re.fullmatch(_LONG_TITLE, line.bare))


def _ends_section(line: Line) -> bool:
    return bool(_SECTION_END.match(line.bare)) or _is_bare_title(line)


def _file(test: str) -> str | None:
    return test.partition("::")[0] if "::" in test else None


def _error(report: Sequence[str]) -> str:
    """A section's exception, or what a doctest or a strict xfail has instead."""
    told = ("Expected", "UNEXPECTED EXCEPTION", "[XPASS(strict)]", "Failed: ")
    return failure_in(report) or message(dropwhile(lambda text: not text.startswith(told), report))
