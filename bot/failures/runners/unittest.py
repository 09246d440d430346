"""Python's unittest and the runners that print as it does: nose, nose2, Django, xmlrunner, absl and trial."""

import re
from collections.abc import Sequence
from itertools import chain, takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on, on_pass, prefer_untagged
from bot.failures.runners.blocks import first_match, until
from bot.failures.tracebacks import FRAME, message, raised

# unittest prints `test_add (shop.TestCart)`, and nose `shop.TestCart.test_add(1, 2)`.
METHOD = r"(?P<method>\S++|\S[^\s(]*+\(.*\)|test\w*+ [^()]*[^\s()]) \((?P<owner>[^\W\d][\w.<>-]*|[\w/-]+\.py)\)"
DOTTED = r"(?P<dotted>[^\W\d][\w-]*+(?:[.:](?!\d++(?: |$))[\w-]++)++)(?:\(.*?|:\d+| \[.*\])?"

# test_answers (test_bank.BankTests.test_answers)
_METHOD = regex(rf"{METHOD}(?: [(\[].*)?$")
# test_cart.test_sizes(1,)
_DOTTED = regex(rf"(?:Doctest: )?{DOTTED}$")
_DOCUMENT = regex(r"(?:Doctest: )?(?:\S*/)?(?P<name>[^\s/]+\.(?:rst|txt|md))")
_STARTED = regex(rf"(?P<test>{METHOD}|(?=\S*[Tt]est){DOTTED})(?: \.\.\.(?: |$)|(?<=\))$)")
_VERDICT = regex(r"(?:^|\.\.\. )(?:ok|OK|FAIL|ERROR|SKIP(?::.*)?|skipped.*|expected failure)(?: \(\S+\))?$")
_BLOCK_END = regex(r"={20,}$|Ran \d+ tests? in ")
_RUN_VERDICT = regex(r"(?:OK|PASSED|FAILED).*")
_TRIAL_END = regex(r"[=-]{79}$")
_NOT_LOADED = regex(r"Failure: \w+ \(|\S+ \((?:unittest2?|nose2)\.loader\.")
_FIXTURES = ("setUpClass", "setUpModule", "test suite for")


class Unittest(Runner):
    name = "unittest"

    def __init__(self) -> None:
        super().__init__()
        self._blocks = 0
        self._failed_in_run: set[str] = set()

    def identify(self, test: str) -> tuple[str, str]:
        """The name and family of a unittest test.

        The family is the dotted id, which every version of Python and every report agree on.
        """
        if document := _DOCUMENT.fullmatch(test):
            return document["name"], document["name"]
        if found := _METHOD.match(test):
            method = re.sub(r"(?<=\w)[(\[].*| \[.*\]$", "", found["method"])
            name = method.rpartition(".")[2] if _DOTTED.match(method) else method
            return name, method if name != method else f"{found['owner'].removesuffix(f'.{name}')}.{name}"
        if found := _DOTTED.match(test):
            return re.split(r"[.:]", found["dotted"])[-1], found["dotted"].replace(":", ".")
        return test, test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        name, family = self.identify(draft.test)
        if draft.runner == "trial":
            return ["python", "-m", "twisted.trial", family]
        if _METHOD.match(draft.test):
            target = family.rpartition(".")[0] if name.startswith(("setUp", "tearDown")) else family
            if target.startswith("__main__."):
                return ["python", draft.file, target.removeprefix("__main__.")] if draft.file else ()
            return ["python", "-m", "unittest", target]
        if (found := _DOTTED.match(draft.test)) and not draft.test.startswith("Doctest"):
            return ["nosetests", re.sub(r"\.(?=(?:[A-Z]\w*\.)?\w+$)", ":", found["dotted"], count=1)]
        return ()

    @on(r"(?:\[FAIL\])?$", hint=["FAIL", "ERROR"])
    def trial_block(self, line: Line, match: Groups) -> None:
        """Record the tests that Twisted's trial lists under an error. Its `[ERROR]` was removed as a log level."""
        if not (line.bare or line.level) or not any(above.bare == "=" * 79 for above in line.before(1)):
            return
        body = [below.text for below in until(_TRIAL_END, line.after(2000))]
        tests = list(takewhile(_DOTTED.match, reversed(body)))
        for test in reversed(tests):
            self.fail(line, test, error=raised(body) or message(body), excerpt=body).runner = "trial"

    # FAIL: test_total (test_cart.CartTests.test_total)
    @on(
        r"(?:\d+\) )?(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: (?P<test>.+)",
        hint=["FAIL", "ERROR", "UNEXPECTED SUCC"],
    )
    def block(self, line: Line, match: Groups) -> bool:
        test = re.sub(r"^LLDB \(.*\) :: ", "", match["test"])
        ruled = any(above.bare.endswith("=" * 20) for above in line.before(1))
        underlined = any(below.bare.startswith(("-" * 20, "Traceback (most")) for below in line.after(2))
        well_formed = not test.endswith(".py") and (_METHOD.match(test) or _DOTTED.match(test))
        if ruled + underlined + bool(well_formed) + (bool(well_formed) and test.startswith("test")) < 2:
            return bool(ruled or well_formed)  # Programs log `ERROR: …` by the million.
        self._blocks += 1
        if test.startswith(_FIXTURES):
            self.cut_short()
        lines = until(_BLOCK_END, line.after(2000))
        body = [below.text for below in lines]
        if _NOT_LOADED.match(test):
            self.cut_short()
            module = "" if test.startswith("Failure:") else test.partition(" ")[0]
            self.failed_outside_tests(raised(body), scope=module, excerpt=[line, *lines])
            return True
        report = list(takewhile(lambda text: ">> begin captured" not in text, body))
        shown = [text for text in report if not text.startswith("-" * 20)]
        draft = self._record(line, test, raised(shown) or message(shown), [line.text, *shown])
        draft.take_seed(body)
        files = (frame["file"] for text in report if (frame := FRAME.match(text.strip())))
        draft.file = next((file for file in files if re.search(r"(?<!unit)test[^/\\]*$", file)), None)
        return True

    # test_total (test_cart.CartTests.test_total) ... FAIL
    @on(rf"(?P<test>{METHOD}|(?=\S*[Tt]est){DOTTED}) \.\.\. (?:FAIL|ERROR)(?: \(\S+\))?$", hint=["FAIL", "ERROR"])
    def progress(self, line: Line, match: Groups) -> None:
        line, match = prefer_untagged(line, match)
        if not _NOT_LOADED.match(match["test"]):
            self._record(line, match["test"], "", [])

    @on(r".+ \.\.\. (?:FAIL|ERROR)$", hint=["FAIL", "ERROR"])
    def progress_after_docstring(self, line: Line, match: Groups) -> None:
        for above in prefer_untagged(line, match)[0].before(1):
            if above.bare.startswith("test") and _METHOD.match(above.bare):
                self._record(above, above.bare, "", [])

    # test_empty (test_cart.CartTests.test_empty) ... ok
    @on_pass(
        r"(?:(?P<title>.*?) \.\.\. )?(?:(?P<passed>ok)|skipped .*|SKIP(?::.*)?|expected failure)(?: \([\d.]+s\))?$",
        hint=[
            r"\.\. ok",
            r"\.\. \x1b",
            r"Z ok[\r\n]",
            r"\] ok[\r\n]",
            "\nok\n",
            "\nok\r",
            "skipped ['\"]",
            r"\.\. SKIP",
            "expected failure",
        ],
    )
    def pass_or_skip(self, line: Line, match: Groups) -> bool:
        """List a passed or skipped test.

        A docstring or the test's own output may stand between a test's id and its verdict.
        """
        if line.indent:
            return False  # This is a subtest.
        above = takewhile(lambda other: not _VERDICT.search(other.bare), line.before(1 if match["title"] else 30))
        for named in chain([line], above):
            if started := _STARTED.match(named.bare):
                self.saw(line, started["test"], "passed" if match["passed"] else "skipped")
                return True
        return False

    @on(r"Ran (?P<ran>\d{1,9}) tests? in \d", hint="Ran ")
    def summary(self, line: Line, match: Groups) -> None:
        verdict = first_match(_RUN_VERDICT, line.after(30))
        if verdict is None:
            self.cut_short()
        counts = re.findall(
            r"(?:\(|, )(?:failures|errors|unexpected successes)=(\d{1,9})", verdict[0] if verdict else ""
        )
        failed = sum(map(int, counts))
        if 0 < failed <= self._blocks:
            # Every failure has its block, so any other verdict was a test's own output.
            for test in [test for test, draft in self.drafts.items() if not draft.excerpt]:
                self.forget(test)
        self.summarize(failed)
        others = re.findall(r"(?:skipped|SKIP|expected failures)=(\d{1,9})", verdict[0] if verdict else "")
        self.listing.end_run(int(match["ran"]) - sum(map(int, others)) - len(self._failed_in_run))
        self._blocks, self._failed_in_run = 0, set()

    def died(self, line: Line) -> None:
        """Blame the test that was running: in verbose output it has its name and no verdict."""
        passed_over: list[Line] = []
        for above in (line, *line.before(300)):
            if _VERDICT.search(above.bare) or _BLOCK_END.match(above.bare):
                return
            passed_over.insert(0, above)
            if (started := _STARTED.match(above.bare)) and (" ..." in above.bare or above.bare.startswith("test")):
                said = above.bare[started.end() :] or line.bare
                draft = self.blame(above, started["test"], error=said, excerpt=passed_over)
                draft.runner = _runner(started["test"])
                return

    def _record(self, line: Line, test: str, error: str, excerpt: Sequence[str]) -> DraftFailure:
        draft = self.fail(line, test, error=error, excerpt=excerpt)
        draft.runner = _runner(test)
        self._failed_in_run.add(self.identify(test)[1])
        return draft


def _runner(test: str) -> str:
    return "unittest" if _METHOD.match(test) else "nose"
