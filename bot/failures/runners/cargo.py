"""`cargo test`, its doc tests, and other harnesses that print as libtest does."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.paths import repository_path
from bot.failures.runner import WATCHED, Groups, on, on_pass
from bot.failures.runners.blocks import FAR, UNFINISHED, first_match, first_text, until, until_outside_runs
from bot.failures.runners.rust import THREAD, RustRunner, name_and_family, panic
from bot.failures.scopes import cargo_scope

TEST = r"test (?P<test>.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\."

_STARTED = regex(rf"{TEST}(?P<verdict> (?:ok|FAILED|ignored|bench))?|ok$|FAILED$|running \d+ test|test result: ")
_END_OF_OUTPUT = regex(r"---- .+ stdout (?:end )?----$|failures:$|test result: ")
# Running tests/bank.rs (target/debug/deps/bank-762fd65b4c503489)
_BINARY = regex(r"Running (?:(?:unittests )?(?P<source>\S+\.rs) )?.*[/\\](?P<name>[\w-]+)-[0-9a-f]{16}\b")
_FAILED_TARGET = regex(r"error: (?:doc)?test failed, to rerun pass [`'](?P<target>.+)[`']$")
_HEADER, _SUMMARY = regex(r"running \d+ tests?$"), regex("test result: ")
# src/lib.rs - total (line 1)
_DOC_TEST = regex(r"(?P<file>\S+) - (?P<item>.*?) ?\(line \d+\)$")


class Cargo(RustRunner):
    name = "cargo"

    def __init__(self) -> None:
        super().__init__()
        self._showing_successes = False
        self._skipped_later_targets = False
        self._binary = ""

    def identify(self, test: str) -> tuple[str, str]:
        return (test, test.rpartition(" (line")[0]) if _DOC_TEST.match(test) else name_and_family(test)

    def place(self, line: Line) -> tuple[str, str]:
        return self._binary, ""

    def command(self, draft: DraftFailure) -> Sequence[str]:
        target = (draft.target or "").split()
        # Cargo names no package if it ran in that package's folder, and nothing at all if it was cut short.
        if "-p" not in target and (
            not target or re.search(r"/(?:src|tests)/", repository_path(draft.file or "") or "")
        ):
            target = ["--workspace", *target]
        if doc_test := _DOC_TEST.match(draft.test):
            return ["cargo", "test", *dict.fromkeys([*target, "--doc"]), "--", doc_test["item"] or doc_test["file"]]
        return [] if " " in draft.test else ["cargo", "test", *target, "--", "--exact", draft.test]

    @on(r"running \d+ tests?$", hint="running ")
    def header(self, line: Line, match: Groups) -> None:
        started = first_match(_BINARY, until(_END_OF_OUTPUT, line.before(10)))
        if started or not self.running:
            self._binary = _binary(started) if started else ""
            self.set_aside(self.drafts)
        self.begin()

    # test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.08s
    @on(r"test result: \w+\. (?P<passed>\d{1,9}) passed; (?P<count>\d{1,9}) failed", hint="test result: ")
    def summary(self, line: Line, match: Groups) -> None:
        self.summarize(int(match["count"]))
        self.listing.end_run(int(match["passed"]))
        self.slow.clear()
        self._showing_successes = False

    # tests::takes_ten_off --- FAILED
    @on(rf"{TEST} FAILED|(?P<terse>[\w:]+) --- FAILED$", hint="FAIL")
    def failure(self, line: Line, match: Groups) -> None:
        test = match["test"] or match["terse"]
        self.slow.pop(test, None)
        self.fail(line, test)

    # test tests::adds ... ok
    @on_pass(
        rf"(?:test (?P<path>[\w:]++) \.\.\.|{TEST}) (?P<word>ok|ignored)(?:$|,| <)",
        hint=[r"\.\. ok", r"\.\. ignored", r"\.\. \x1b"],
    )
    def pass_or_skip(self, line: Line, match: Groups) -> None:
        self.saw(line, match["path"] or match["test"], "passed" if match["word"] == "ok" else "skipped")

    @on(r"successes:$", hint="successes:")
    def successes(self, line: Line, match: Groups) -> None:
        self._showing_successes = True

    @on(r"failures:$", hint="failures:")
    def failed_list(self, line: Line, match: Groups) -> None:
        self._showing_successes = False
        listed = list(takewhile(lambda below: below.indent == line.indent + 4, line.after(FAR)))
        ends_a_run = bool(listed) and first_text(listed[-1].after(2)).startswith("test result: ")
        for below in listed:
            if ends_a_run or re.fullmatch(r"\w+(?:::\w+)+", below.bare):
                self.fail(below, below.bare)

    @on(r"---- (?P<test>.+) stdout ----$", hint=" stdout ----")
    def output(self, line: Line, match: Groups) -> None:
        if not self._showing_successes:
            output, is_whole = until_outside_runs(
                lambda below: _END_OF_OUTPUT.match(below.bare), line.after(FAR), starts=_HEADER, ends=_SUMMARY
            )
            self.quote(output if is_whole else ())
            error, file = panic(output, match["test"])
            doc_test = _DOC_TEST.match(match["test"])
            self.fail(
                line, match["test"], error=error, excerpt=[line, *output], file=doc_test["file"] if doc_test else file
            )
            # CI merges two streams, so Cargo's own last line may land among a test's output.
            if gave_up := first_match(_FAILED_TARGET, output):
                self._assign(gave_up["target"])

    # thread 'answers_in_the_end' (32161) panicked at tests/bank.rs:3:5:
    @on(rf"(?:{TEST} )?{THREAD}", hint=["panicked at", "overflowed its stack"])
    def uncaptured_panic(self, line: Line, match: Groups) -> None:
        """Suspect the test whose thread panicked.

        A test's thread bears its name. The test may expect the panic, which only its verdict tells.
        """
        test = match["thread"]
        is_fragment = "::" in test and not self.summaries
        if re.fullmatch(r"\w+(?:::\w+)*", test) and test != "main" and (self.running or is_fragment):
            output = [line, *until(_STARTED, until(_END_OF_OUTPUT, line.after(25)))]
            error, file = panic(output, test)
            record = self.suspect if match["panic"] else self.blame
            draft = record(line, test, error=error, excerpt=output)
            draft.file = draft.file or file

    # test tests::hangs has been running for over 60 seconds
    @on(r"test (?P<test>.+) has been running for over \d+ seconds", hint="has been running for")
    def slow_test(self, line: Line, match: Groups) -> None:
        self.note_slow(line, match["test"])

    # test tests::crawls ... ok
    @on(rf"{TEST} ok", hint=WATCHED)
    def slow_test_passed(self, line: Line, match: Groups) -> None:
        self.slow.pop(match["test"], None)

    # error: doctest failed, to rerun pass `--doc`
    @on(_FAILED_TARGET.pattern, hint="to rerun pass")
    def failed_target(self, line: Line, match: Groups) -> None:
        self.died(line)
        self._assign(match["target"])

    def _assign(self, target: str) -> None:
        self._skipped_later_targets = True
        for key, draft in self.drafts.items():
            if not draft.target:
                draft.target, draft.scope = target, cargo_scope(target.split()) or draft.scope
                self._binary = draft.scope if key == draft.test else self._binary

    @on(r"error: \d+ targets? failed:", hint=["target failed:", "targets failed:"])
    def ran_every_target(self, line: Line, match: Groups) -> None:
        """Note that Cargo ran all targets.

        Only `--no-fail-fast` prints this. Without it, Cargo stops at the first target that fails.
        """
        self._skipped_later_targets = False

    def died(self, line: Line) -> None:
        """Blame the test that was running. With one thread, a test's line stays without a verdict while it runs."""
        super().died(line)
        started = first_match(_STARTED, [line, *line.before()]) if self.running else None
        if started and started["test"] and not started["verdict"]:
            output = [line, *line.after(4)]
            signal = next(filter(None, (re.search(r"\((signal: .*)\)$", below.bare) for below in output)), None)
            self.blame(line, started["test"], error=signal[1] if signal else UNFINISHED, excerpt=output)

    def ended(self, last: Line) -> None:
        super().ended(last)
        if self._skipped_later_targets:
            self.doubt = "Cargo stops at the first target that fails; run it with --no-fail-fast"


def _binary(started: Groups) -> str:
    is_program = re.match(r"src.(?:main\.rs|bin\b)", started["source"] or "")
    return cargo_scope(["--bin" if is_program else "--test", started["name"]])
