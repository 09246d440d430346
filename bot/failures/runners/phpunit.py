"""PHPUnit, also with `--testdox`, and through Pest or `artisan test`."""

import re
from collections.abc import Sequence

from bot.failures.drafts import MAX_FAILURES, DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.paths import repository_path
from bot.failures.runner import Groups, Runner, on
from bot.failures.runners.blocks import FAR, NUMBERED, count, exact_pattern, first_match, gist, indented, until

_END_OF_ENTRY = regex(r"\d+\) |--$|FAILURES!|ERRORS!|There w|─{10}|Tests: |FAILED  ")
# /shop/CartTest.php:9
_FRAME = regex(r"(?:at |\d++ ++)?+(?P<file>\S+Test\.php):\d+$")
_DATA_SET = regex(r"(?: with data set .*|(?<=\w)[#@]\S.*)")
# Cart (Shop\Cart)
_TESTDOX_CLASS = regex(r"(?![✔✘☢↩∅⚠│├┐┴╵])(?:.* \((?P<owner>[\w\\]+)\)|\S.*)$")


class PhpUnit(Runner):
    name = "phpunit"

    def __init__(self) -> None:
        super().__init__()
        self._in_failures: bool | None = None
        """Whether failures are being listed. None until a heading says what is."""
        self._testdox: list[tuple[Line, str, list[str]]] = []

    def identify(self, test: str) -> tuple[str, str]:
        family = _DATA_SET.sub("", test)
        return re.split("::| > ", family, maxsplit=1)[-1], family

    def command(self, draft: DraftFailure) -> Sequence[str]:
        name, _ = self.identify(draft.test)
        seed = ["--order-by=random", f"--random-order-seed={draft.seed}"] if draft.seed else []
        selection = ["--filter", exact_pattern(name)] if "::" in draft.test else []
        target = [*selection, *filter(None, [draft.file])]
        return ["vendor/bin/phpunit", *seed, *target] if target else []

    @on(r"PHPUnit \d\S* .*by Sebastian Bergmann", hint="by Sebastian Bergmann")
    def header(self, line: Line, match: Groups) -> None:
        self.begin()
        seed = first_match(re.compile(r"Random [Ss]eed: +(?P<seed>\d+)"), line.after(6))
        self.seed, self._in_failures = seed and seed["seed"], None

    # There were 3 failures:
    @on(
        r"There (?:was|were) \d+ (?P<kind>[\w ]+):$|\d+ tests? triggered \d+ ",
        hint=["There was ", "There were ", " triggered "],
    )
    def heading(self, line: Line, match: Groups) -> None:
        kind = (match["kind"] or "").removesuffix("s")
        self._in_failures = kind in ("failure", "error")
        if kind == "PHPUnit error":
            self.failed_outside_tests()

    # 1) Shop\CartTest::testStartsEmpty
    @on(
        r'\d+\) (?P<test>[\w\\]++::\w++(?: with data set (?:#\d+|".*?"(?= \(|$))|[#@].*?(?= with data |$))?|\S+\.phpt)'
        r"(?: \(| with data |$)",
        hint=NUMBERED,
    )
    def entry(self, line: Line, match: Groups) -> None:
        """Record a numbered failure.

        RSpec and Mocha number their failures too, so without a heading a PHP file must follow.
        """
        body = until(_END_OF_ENTRY, line.after())
        is_php = any(re.search(r"\.phpt?:\d+$|^Failed asserting", below.bare) for below in body)
        if self._in_failures or (self._in_failures is None and is_php):
            self._record(line, match["test"], [below.text for below in body])
            self._testdox.clear()

    @on(r"FAIL  [A-Z]\w*\\[\w\\]+$", hint="FAIL")
    def collision_class(self, line: Line, match: Groups) -> None:
        self.failures_follow()

    # FAILED  Tests\Feature\CartTest > counts stock   TypeError
    @on(r"FAILED  (?P<test>[A-Z][\w\\]+\\\w+…? > .*?\S)(?:  ++\w+)?$", hint="FAIL")
    def collision_entry(self, line: Line, match: Groups) -> None:
        self._record(line, match["test"], [below.text for below in until(_END_OF_ENTRY, line.after())])

    @on(r"✘ (?P<title>.+?)(?: \[?[\d.]+ ms\]?)?$", hint="✘")
    def testdox_entry(self, line: Line, match: Groups) -> None:
        body = [below.bare[1:] for below in indented(line) if below.bare.startswith(("│", "├"))]
        if body and len(self._testdox) < MAX_FAILURES:
            self.failures_follow()
            owner = first_match(_TESTDOX_CLASS, line.before(FAR))
            self._testdox.append(
                (line, f"{owner['owner'] or owner[0]} > {match['title']}" if owner else match["title"], body)
            )

    @on(
        r"OK \(\d+ tests?, |Tests: \d+, Assertions: \d+|Tests: ++\d++ \w.* \(\d+ assertions?\)$",
        hint=[r"OK \(", "Assertions: ", r" assertion\)", r" assertions\)"],
    )
    def summary(self, line: Line, match: Groups) -> None:
        self.ended(line)
        counted = sum(map(int, re.findall(r"(?:Errors|Failures): (\d{1,9})", line.bare)))
        self.summarize(counted + count("failed", line.bare))
        self._in_failures = None

    def ended(self, last: Line) -> None:
        """Record TestDox's sentences as failures, since no list with the real names has followed."""
        for line, test, body in self._testdox:
            self._record(line, test, body)
        self._testdox.clear()

    def _record(self, line: Line, test: str, body: Sequence[str]) -> None:
        frames = [frame["file"] for text in body if (frame := _FRAME.match(text.strip()))]
        file = repository_path(test if test.endswith(".phpt") else frames[-1] if frames else "")
        self.fail(line, test, error=gist(body).partition("\n--- Expected")[0], excerpt=[line, *body], file=file)
