"""Node.js's own `tools/test.py`, where a test is a file. Its TAP output is read in `tap`."""

from collections.abc import Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on, prefer_untagged
from bot.failures.runners.blocks import FAR, gist, until

TEST_FILE = regex(r"(?:[\w-]+/)+test[\w.-]*$")

_END_OF_OUTPUT = regex(r"===(?: (?:release|debug) |$)|\[[\d:]+\|%")
_THROWN = regex(r"(?:Uncaught )?\w*Error(?: \[\w+\])?: (?!Command: )|Mismatched |FATAL ERROR|.*Assertion .* failed")
_NOISE = regex(r"Path: |--- std(?:out|err) ---|(?:Error: )?Command: |\(node:\d+\) |\(Use `node ")


def output_error(output: Sequence[str]) -> str:
    """What a test file threw, or else the start of what it printed."""
    texts = [text.strip() for text in output if not _NOISE.match(text.strip())]
    start = next((index for index, text in enumerate(texts) if _THROWN.match(text)), 0)
    return gist(texts[start:])


def source_file(test: str, output: Sequence[str]) -> str | None:
    """The test's file. The id lacks the extension, which a stack or a command may tell."""
    paths = (f"test/{test}.{extension}" for extension in ("js", "mjs", "cjs"))
    return next((path for path in paths if any(path in text.replace("\\", "/") for text in output)), None)


class NodeCore(Runner):
    """Reads the test runner of Node.js itself.

    People track such a test by its file, so whatever runner the file uses inside is not reported.
    """

    name = "node-core"

    def identify(self, test: str) -> tuple[str, str]:
        return test.rpartition("/")[2], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return ["tools/test.py", draft.test]

    @on(r".*=== (?:release|debug) \S+ ===$", hint=["=== release ", "=== debug "])
    def failure(self, line: Line, match: Groups) -> None:
        line, match = prefer_untagged(line, match)
        output = until(_END_OF_OUTPUT, line.after(FAR))
        if output and output[0].bare.startswith("Path: "):
            test, texts = output[0].bare.removeprefix("Path: "), [below.text for below in output]
            error = "timeout" if "--- TIMEOUT ---" in texts else output_error(texts)
            self.fail(line, test, error=error, excerpt=[line, *texts], file=source_file(test, texts))
            self.quote(output)

    @on(r"=== (?P<count>\d{1,9}) tests? failed$", hint="ailed")
    def summary(self, line: Line, match: Groups) -> None:
        self.summarize(int(match["count"]))
