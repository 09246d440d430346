"""RSpec, with rspec-retry and parallel_tests.

Only the documentation format tells an example's own title from its groups'. Elsewhere its name is all of them.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, dropwhile

from bot.failures.drafts import MAX_FAILURES, DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on, prefer_untagged
from bot.failures.runners.blocks import NUMBERED, count, first_match, first_text, gist, until
from bot.failures.runners.rspec_tree import examples_above

PLACE = r"(?P<place>(?P<file>[^\s:\[']+)(?::\d+|\[[\d:,]+\]))"

MAX_DESCRIPTION_LINES = 8

# ./a_spec.rb[1:2] # Cart pays
_ID = regex(rf"{PLACE}(?: # (?P<description>.*))?$")
_OPENING = regex(r"Failure/Error:|Got \d+ failures?|Expected (?:pending|example to fail)")
_END_OF_ENTRY = regex(r"\d+\)(?: |$)|Finished in |Failed examples:|rspec \S+ #|Top \d+ slowest")
_END_OF_ERROR = regex(r"An error occurred |No examples found|Finished in |# \S+:\d")
_BACKTRACE = regex(r"# \S+:\d|Shared Example Group:|\[Screenshot")
_SPEC_FILE = regex(r"# (?P<file>\S+_spec\.rb):\d")


class RSpec(Runner):
    name = "rspec"

    def __init__(self) -> None:
        super().__init__()
        self._titles: dict[str, str] = {}
        self._in_failures = False
        self._has_read_tree = False
        self._told_errors = 0
        self._retried: dict[str, Line] = {}

    def identify(self, test: str) -> tuple[str, str]:
        """The name and family of an example: its description.

        The line number is left out, since it changes with every edit above it.
        """
        description = (placed := _ID.match(test)) and placed["description"]
        return description or test, description or test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        placed = _ID.match(draft.test)
        seed = ["--seed", draft.runner_seed] if draft.runner_seed else []
        return ["bundle", "exec", "rspec", *([placed["place"]] if placed else ["-e", draft.test]), *seed]

    @on(r"Randomized with seed (?P<seed>\d+)", hint="Randomized with seed")
    def random_order(self, line: Line, match: Groups) -> None:
        self.seed = match["seed"]
        self.seed_drafts(match["seed"])

    # checks twice (FAILED - 1)
    @on(r"(?P<title>.+) \(FAILED - (?P<number>\d{1,4})\)$", hint=r"\(FAILED - ")
    def title(self, line: Line, match: Groups) -> None:
        _, match = prefer_untagged(line, match)
        self._titles[match["number"]] = match["title"]
        self.failures_follow()

    @on(r"Failures:$", hint="Failures:")
    def failures(self, line: Line, match: Groups) -> None:
        self._in_failures = True
        self._read_tree(line)

    @on(
        r"Pending: \(|Top \d+ slowest examples|Finished in .*\(files took",
        hint=["Pending: ", " slowest ex", "files took"],
    )
    def end_of_tree(self, line: Line, match: Groups) -> None:
        self._read_tree(line)

    def _read_tree(self, end: Line) -> None:
        """List the examples in the documentation format's tree, once for each run.

        Examples print among the tree's lines, so it is never known to be complete.
        """
        if not self._has_read_tree:
            for description, result in examples_above(end):
                self.saw(end, description, result)
        self._has_read_tree = True

    # An error occurred while loading ./cart_spec.rb.
    @on(r"An error occurred (?:while loading (?:\./)?(?P<file>\S+)|in an? .* hook)\.$", hint="An error occurred ")
    def error_outside_examples(self, line: Line, match: Groups) -> None:
        body = until(_END_OF_ERROR, line.after(100))
        self._told_errors += 1
        if match["file"]:
            self.cut_short()
        self.failed_outside_tests(_error(body), scope=match["file"] or "", excerpt=[line, *body])

    # 1) Cart adds up
    @on(r"(?P<number>\d+)\)(?: |$)(?P<description>.*)", hint=[NUMBERED, r"  \d+\)[\r\n]"])
    def entry(self, line: Line, match: Groups) -> None:
        """Record a numbered failure. A pending example's entry, which starts with its reason, is skipped."""
        following = list(line.after(MAX_DESCRIPTION_LINES)) if self._in_failures or not match["description"] else []
        wrapped = until(_OPENING, following)
        if len(wrapped) == len(following) or not all(more.bare for more in wrapped):
            wrapped = []
        opening = first_text(line.after(2)) if not wrapped else following[len(wrapped)].bare
        if not (_OPENING.match(opening) or (self._in_failures and re.fullmatch(r"[A-Z]\w+(?:::\w+)+:", opening))):
            return
        body = until(_END_OF_ENTRY, line.after())
        description = _joined(match["description"], wrapped)[-1].removesuffix(" FIXED")
        spec = first_match(_SPEC_FILE, reversed(body))
        draft = self.fail(line, description, error=_error(body), excerpt=[line, *body], file=spec and spec["file"])
        if (title := self._titles.get(match["number"])) and description.endswith(title):
            draft.name = title

    # rspec ./cart_spec.rb:11 # Cart checks twice
    @on(rf"rspec '?{PLACE}'? #(?: |$)(?P<description>.*)", hint="rspec ")
    def rerun_line(self, line: Line, match: Groups) -> None:
        readings = _joined(match["description"], list(line.after(MAX_DESCRIPTION_LINES)))
        description = next((text for text in readings if text in self.drafts), match["description"])
        test = f"{match['place']} # {description}" if description else match["place"]
        # Of two entries with one description, this is the one whose stack is in this file.
        latest = self.drafts.get(description)
        if known := self.find(description, match["file"]) or (latest and self.find(description, latest.file)):
            known.file = match["file"]
        self.rename(description, test)
        draft = self.drafts.get(test) or self.fail(line, test, excerpt=[line])
        draft.file = match["file"]

    # 7 examples, 4 failures, 1 pending
    @on(r"\d+ examples?, (?P<count>\d{1,9}) failures?(?P<rest>.*)", hint=[" examples, ", " example, "])
    def summary(self, line: Line, match: Groups) -> None:
        """End the run at its counts. parallel_tests repeats the counts, summed, with no time before them."""
        if count("errors? occurred outside", match["rest"]) > self._told_errors:
            self.failed_outside_tests()
        self._has_read_tree = False
        if first_text(line.before(1)).startswith("Finished in"):
            self.summarize(int(match["count"]))
            self._in_failures = False
        elif int(match["count"]) <= len(self.drafts):
            self.account_for_line()

    # RSpec::Retry: 2nd try ./retry_spec.rb:9
    @on(rf"RSpec::Retry: \w+ try {PLACE}", hint="RSpec::Retry")
    def retry(self, line: Line, match: Groups) -> None:
        if len(self._retried) < MAX_FAILURES:
            self._retried.setdefault(match["place"], line)

    def ended(self, last: Line) -> None:
        """Record as flaky each retried example that the run ended without listing, by its line or by its position."""
        if not self.summaries or self.running:
            return
        listed = [placed for test in self.drafts if (placed := _ID.match(test))]
        failed = {placed["file" if "[" in placed["place"] else "place"] for placed in listed}
        for place, line in self._retried.items():
            file = place.partition(":")[0]
            if not failed & {place, file}:
                self.fail(line, place, excerpt=[line], file=file)
                self.passed(place)
                self.line = line
                self.summarize()


def _joined(first: str, lines: Sequence[Line]) -> list[str]:
    """A description with none, one and more of the lines after it, since a feature's story may take several."""
    return list(accumulate((line.bare for line in lines), lambda text, more: f"{text} {more}".strip(), initial=first))


def _error(body: Sequence[Line]) -> str:
    """An example's error: what follows the quoted source of the first expectation that failed."""
    lines = until(_BACKTRACE, list(dropwhile(lambda line: "Failure/Error:" not in line.bare, body)) or body)
    if lines and lines[0].bare.endswith("Failure/Error:"):
        return gist(dropwhile(bool, [line.bare for line in lines])) or gist(lines)
    return gist(lines[1:]) or gist(lines)
