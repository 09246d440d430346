"""GoogleTest, also with the `12: ` that a verbose CTest puts before each line."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile, islice

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import WATCHED, Groups, Runner, on
from bot.failures.runners.blocks import FAR, UNFINISHED, gist, until
from bot.failures.runners.wrapper import CTEST_OWN_LINE, CTEST_RESULT, last_words

CHANNEL = r"(?P<channel>\d+: )?"
ID = r"(?!\S+\.lua\b)(?P<test>[\w/]++\.[^\s,]++)"

_CHANNEL = regex(r"\d+:(?: |$)")
_MARKER = regex(r"\[(?: RUN      |       OK |  FAILED  |  SKIPPED |  PASSED  |-{10}|={10})\]")
_VERDICT = regex(r"\[(?:       OK |  FAILED  |  SKIPPED )\]")
# [ RUN      ] A/Cart.Adds/0
_STARTED = regex(rf"\[ RUN      \] {ID}")
# [  FAILED  ] 1 test, listed below:
_FAILED = regex(rf"\[  FAILED  \] (?:{ID}|(?P<count>\d{{1,9}}) tests?, listed)")
# cart_test.cc:8: Failure
_ASSERTION = regex(r"(?P<file>\S+?)(?::\d+|\(\d+\)): (?:Failure$|error: (?P<message>.*))")
_WRAPPER = regex(rf"={{80}}$|{CTEST_OWN_LINE}|<end of output>")


def name_and_family(test: str) -> tuple[str, str]:
    """Split `Instance/Suite.Name/Value`, `Instance/Suite/Type.Name`, `Suite/Type.Name` or `Suite.Name`.

    Returns the test's name and its family.
    """
    prefix, _, rest = test.partition(".")
    name, has_value, _ = rest.partition("/")
    parts = prefix.split("/")
    suite = parts[-1] if has_value or len(parts) == 1 else parts[-2]
    return name, f"{suite}.{name}"


class GoogleTest(Runner):
    name = "gtest"
    in_pastes = b"[ RUN "

    def __init__(self) -> None:
        super().__init__()
        self._may_be_in_test = False
        self._examined = 0
        """The line from which the last search for an unfinished test started."""
        self._unfinished: set[str] = set()

    def identify(self, test: str) -> tuple[str, str]:
        return name_and_family(test)

    def command(self, draft: DraftFailure) -> Sequence[str]:
        """A Bazel or CTest command that runs the test again.

        The log does not name the test program, but Bazel and CTest pass a filter and a seed on to it.
        """
        if draft.target and "//" in draft.target:
            variables = [f"--test_env={name}={value}" for name, value in _shuffling(draft).items()]
            return ["bazel", "test", draft.target, f"--test_filter={draft.test}", *variables]
        return ["ctest", "--output-on-failure"]

    def environment(self, draft: DraftFailure) -> Mapping[str, str]:
        return {} if "//" in (draft.target or "") else {"GTEST_FILTER": draft.test, **_shuffling(draft)}

    # Note: Randomizing tests' orders with a seed of 7 .
    @on(rf"{CHANNEL}Note: Randomizing tests' orders with a seed of (?P<seed>\d+)", hint="Randomizing tests")
    def shuffled(self, line: Line, match: Groups) -> None:
        self.seed = match["seed"]

    # [==========] Running 3 tests from 1 test suite.
    @on(rf"{CHANNEL}\[={{10}}\] Running \d+ tests? from", hint=r"=====\] ")
    def header(self, line: Line, match: Groups) -> None:
        if not match["channel"]:
            self._process_ended(line)
            self.set_aside([test for test in self.drafts if test not in self._unfinished])
        self.begin()
        self._may_be_in_test = True

    # [==========] 3 tests from 1 test suite ran. (0 ms total)
    @on(rf"{CHANNEL}\[={{10}}\] \d+ tests? from (?!\d+ test file).* ran\.", hint=r"=====\] ")
    def summary(self, line: Line, match: Groups) -> None:
        counted, last = 0, line
        channel = match["channel"] or ""
        for below in line.after(FAR):
            text = below.bare.removeprefix(channel)
            if not text.startswith("[  "):
                break
            last = below
            if (failed := _FAILED.match(text)) and failed["test"]:
                self.fail(line, failed["test"])
            elif failed:
                # A count of none means that a suite's or the program's set-up failed.
                counted = int(failed["count"]) or 1
        self.summarize(counted, more_lines=last.number - line.number + 2 * bool(counted))  # 2 FAILED TESTS
        self._may_be_in_test, self.seed = False, None

    # 4: [  FAILED  ] Cart.TakesTenOff
    @on(rf"{CHANNEL}.*?\[  FAILED  \] (?:{ID}|\S+ SetUpTest)", hint=r"  FAILED  \]")
    def failure(self, line: Line, match: Groups) -> None:
        line, match = _without_tags(line, match)
        if not match["test"]:
            self.failed_outside_tests()
        elif match["test"] in self._unfinished or match["test"] not in self.drafts:
            self._unfinished.discard(match["test"])
            output = _since_marker(line, match["channel"], FAR)
            self._record(match["test"], [*output, line], match["channel"])
        elif self._may_be_in_test:
            self.fail(line, match["test"])

    @on(rf"{CHANNEL}.*?\[(?P<word> RUN      |       OK |  SKIPPED )\] {ID}", hint=WATCHED)
    def blamed_test_goes_on(self, line: Line, match: Groups) -> None:
        """Withdraw the blame from a test that gets a verdict after all. The blame stays if the test starts anew.

        Only a child process died, or another program's output came between.
        """
        line, match = _without_tags(line, match)
        if match["test"] in self._unfinished:
            self._unfinished.remove(match["test"])
            if "RUN" not in match["word"]:
                self.forget(match["test"])

    # 2/3 Test #4: Cart_suite .......................***Failed   0.00 sec
    @on(rf"{CTEST_RESULT}.*\*\*\*", hint=[r"\*\*\*Exc", r"\*\*\*Timeout", r"\*\*\*Failed"])
    def ctest_verdict(self, line: Line, match: Groups) -> None:
        if self.running:
            self._blame(line, f"{match['number']}: ", FAR)

    @on(_WRAPPER.pattern, hint=["=" * 80, "% tests passed", "<end of output>"])
    def wrapper_goes_on(self, line: Line, match: Groups) -> None:
        self._process_ended(line)

    def _process_ended(self, line: Line) -> None:
        if self._may_be_in_test:
            self._blame(line, None, FAR)

    def died(self, line: Line) -> None:
        """Blame the running test, unless it gets a verdict after all: then only a child process died."""
        following = next((below.bare for below in line.after() if _MARKER.search(below.bare)), "")
        if not _VERDICT.search(following):
            self._blame(line, None, FAR if self._may_be_in_test else 50, [line, *line.after(20)])

    def ended(self, last: Line) -> None:
        """Blame the test that was running at the log's end. A paste that stops at a test's start blames nothing."""
        if self._may_be_in_test or not _MARKER.search(last.bare):
            self._blame(last, None, FAR if self._may_be_in_test else 100, [last])

    def _blame(self, line: Line, channel: str | None, reach: int, rest: Sequence[Line] = ()) -> None:
        """Fail the last test that started before this line, if it has no verdict."""
        if not channel:
            reach, self._examined = min(reach, max(0, line.number - self._examined)), line.number
        ends_with_marker = rest and _MARKER.search(line.bare)
        output = until(_WRAPPER, [*([] if ends_with_marker else _since_marker(line, channel, reach)), *rest])
        started = _STARTED.search(output[0].bare) if output else None
        if started and (channel or not _CHANNEL.match(output[0].bare)):
            if started["test"] not in self.drafts:
                self._unfinished.add(started["test"])
                self.watch(started["test"])
            self._record(started["test"], output, channel, crashed=True)

    def _record(self, test: str, output: list[Line], channel: str | None, crashed: bool = False) -> None:
        if len(output) > 1 and not _STARTED.search(output[0].bare) and _MARKER.search(output[0].bare):
            del output[0]
        texts = _texts(output, channel)
        error, file = _first_assertion(texts)
        if crashed and not error:
            error = last_words(texts[1:]) or UNFINISHED
        # Under a verbose CTest, the next summary may be another program's, and must not clear a suspect.
        record = self.blame if crashed and not channel else self.fail
        draft = record(output[0], test, error=error, excerpt=texts)
        draft.file, draft.target = draft.file or file, channel


def _without_tags(line: Line, match: Groups) -> tuple[Line, Groups]:
    """The line and the match without tags, as from `prefer_untagged`, except that CTest's number stays."""
    for form in line.forms():
        if not match["channel"] and (inner := match.re.match(form.bare)):
            line, match = form, inner
    return line, match


def _since_marker(line: Line, channel: str | None, reach: int) -> list[Line]:
    """This program's lines from GoogleTest's last own line up to this one. Without such a line, the last few."""
    output = []
    for above in line.before(reach):
        if not channel or above.bare.startswith(channel):
            output.append(above)
            if _MARKER.search(above.bare):
                return output[::-1]
    few = output[:30][::-1]
    return list(dropwhile(lambda above: not _ASSERTION.match(above.bare), few)) or few


def _texts(lines: Sequence[Line], channel: str | None) -> list[str]:
    if channel:
        return [line.bare.removeprefix(channel) for line in lines if line.bare.startswith(channel)]
    margin = lines[0].indent if lines else 0
    return [line.text[min(margin, line.indent) :] for line in lines]


def _first_assertion(texts: Sequence[str]) -> tuple[str, str | None]:
    for index, text in enumerate(texts):
        if found := _ASSERTION.match(text.replace("unknown file", "unknown:0").strip()):
            message = [found["message"] or ""]
            for below in islice(texts, index + 1, index + 9):
                if _MARKER.search(below) or _ASSERTION.match(below):
                    break
                message.append(below)
            return gist(message), None if found["file"] == "unknown" else found["file"]
    return "", None


def _shuffling(draft: DraftFailure) -> dict[str, str]:
    return {"GTEST_SHUFFLE": "1", "GTEST_RANDOM_SEED": draft.seed} if draft.seed else {}
