"""Perl's `prove` and `make test`. A file is reported when one of its failures has no name."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on
from bot.failures.runners.blocks import gist, indented

_PLACE = regex(r"\bat (?P<file>\S+) line \d+\.$")


class Prove(Runner):
    name = "prove"

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return ["prove", "-lv", draft.file] if draft.file else []

    @on(r"# +Failed test '(?P<test>.+)'$", hint="  Failed test")
    def assertion(self, line: Line, match: Groups) -> None:
        """Record a failed assertion. An indented one is skipped: it is part of a subtest, whose own failure follows."""
        comments = takewhile(lambda below: below.bare.startswith("# "), line.after(30))
        details = list(takewhile(lambda below: not re.match(r"# +(?:Failed|Looks like)", below.bare), comments))
        if not line.indent and details and (place := _PLACE.search(details[0].bare)):
            error = gist(below.bare[1:] for below in details[1:])
            self.fail(line, match["test"], error=error, excerpt=[line, *details], file=place["file"])

    # cart.t (Wstat: 512 (exited 2) Tests: 4 Failed: 2)
    @on(r"(?P<file>\S+) +\(Wstat: (?P<status>\d++).* Failed: (?P<count>\d{1,9})\)$", hint=r"\(Wstat: ")
    def failed_file(self, line: Line, match: Groups) -> None:
        details, file = indented(line, 10), match["file"]
        stopped = any(below.bare.startswith("Parse errors") for below in details)
        named = sum(draft.file == file for draft in self.drafts.values())
        if stopped:
            self.cut_short()
        if named < int(match["count"]) or (not named and (stopped or match["status"] != "0")):
            self.fail(line, file, error=gist(details), excerpt=[line, *details], file=file)

    @on(r"Files=\d+, Tests=\d+, ", hint=", Tests=")
    def summary(self, line: Line, match: Groups) -> None:
        self.summarize()
