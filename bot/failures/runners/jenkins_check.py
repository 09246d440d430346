"""The Markdown of the `Tests` check that Jenkins' JUnit plugin posts."""

from itertools import takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.model import Failure
from bot.failures.runner import Groups, Runner, on
from bot.failures.runners.blocks import FAR, first_text

_NEXT = regex(r"## `.+`$|.*more test results are not shown here")
_BLOCK = regex(r"(?s)(?:<summary>(?P<title>[^<]*)</summary>\s*)?(?P<fence>`{3,})text\n(?P<text>.*?)\n?(?P=fence)")
# shop.CartTest.adds[1.5]      tests.test_cart.test_adds
_NAME = regex(r"(?P<owner>[\w$./-]+)\.(?P<name>.+)")


class JenkinsCheck(Runner):
    """Reads the failed tests in a Jenkins check's text. They get the same ids as in Jenkins' test report."""

    name = "jenkins"
    takes_any_count = True

    def __init__(self) -> None:
        super().__init__()
        self._read: dict[str, Failure] = {}

    def to_failure(self, draft: DraftFailure) -> Failure:
        return self._read[draft.test]

    # ## `Linux / Test / shop.CartTest.adds`, where a pipeline's stages come first
    @on(r"## `(?:[^`\[(]* / )?(?P<test>.+)`$", hint="## `")
    def failure(self, line: Line, match: Groups) -> None:
        from bot.failures.reports.reported_failures import TestCaseResult, read_cases

        body = list(takewhile(lambda below: not _NEXT.match(below.bare), line.after(FAR)))
        parts, opening = _NAME.match(match["test"]), first_text(body)
        if not (opening.startswith(("```text", "<details><summary>")) or (self.drafts and not opening)):
            return
        blocks = {
            block["title"]: block["text"] for block in _BLOCK.finditer("\n".join(body_line.text for body_line in body))
        }
        owner, name = parts.groups() if parts else ("", match["test"])
        case = TestCaseResult(name, owner, message=blocks.get(None, ""), trace=blocks.get("Stack trace", ""))
        self.fail(line, match["test"])
        if not self.overflowed:
            self._read[match["test"]] = read_cases([case], self.name).failures[0]
        self.quote(body)

    @on(r".*more test results are not shown here", hint="are not shown here")
    def shortened(self, line: Line, match: Groups) -> None:
        self.failed_unnamed()
