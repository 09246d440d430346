"""What Go's tests print, whether it comes as plain text or inside JSON events."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bot.failures.findings import Finding
from bot.failures.runner import Runner

FATAL = re.compile(r"(?:panic|fatal error): ")
LOGGED = re.compile(r"\s*(?P<file>[\w./-]+\.go):\d+:(?: (?P<said>.*)|$)")

_TESTIFY_FIELD = re.compile(r"\s*(?:Error Trace|Error|Test|Messages|Diff):")
_QUALIFIED = re.compile(r"(?:\S*?\.)??(?P<name>(?:Test|Example|Benchmark|Fuzz)[^/.\s]*)(?=/|$)")


class GoRunner(Runner):
    """Ids are as `go test` prints them. Only a name that fails in a second package has that package put before it."""

    def identify(self, test: str) -> tuple[str, str]:
        found = _QUALIFIED.match(test)
        return (found["name"], found[0]) if found else (test.partition("/")[0],) * 2

    def command(self, finding: Finding) -> Sequence[str]:
        shuffle = [f"-shuffle={finding.seed}"] if finding.seed and not finding.seed_variable else []
        # gotestsum shortens packages to paths, which cannot be told from modules whose names have no host.
        package = finding.scope if finding.scope and re.match(r"\w[\w-]*\.", finding.scope) else "./..."
        return ["go", "test", package, "-run", f"^{self.identify(finding.test)[0]}$", *shuffle]

    def key(self, package: str, test: str) -> str:
        known = self.findings.get(test)
        if known is None or known.scope is None or package == ".":
            return test
        shorter, longer = sorted((known.scope, package), key=len)
        return test if f"/{longer}".endswith(f"/{shorter}") else f"{package}.{test}"

    def drop_silent_parents(self) -> None:
        """A test fails when its subtest does. That is one failure, unless the parent has a complaint of its own."""
        for test, finding in list(self.findings.items()):
            parent = test
            while "/" in parent:
                parent = parent.rpartition("/")[0]
                known = self.findings.get(parent)
                if known and not known.error and finding.outcome in ("failed", known.outcome):
                    self.forget(parent)


def error_in(output: Sequence[str]) -> str:
    """A panic, else testify's first complaint, else the last message: `t.Log` and `t.Fatal` look alike."""
    for text in output:
        if FATAL.match(text):
            return re.sub(r" \[recovered.*\]$", "", text)
    for index, text in enumerate(output):
        if text.lstrip().startswith("Error:") and "\t" in text:
            rest = takewhile(
                lambda more: "\t" in more and not _TESTIFY_FIELD.match(more), output[index + 1 : index + 4]
            )
            return " ".join(" ".join([text.strip().removeprefix("Error:"), *rest]).split())
    for index in reversed(range(len(output))):
        if logged := LOGGED.match(output[index]):
            return logged["said"] or next((text.strip() for text in output[index + 1 : index + 2]), "")
    return ""


def file_in(output: Sequence[str]) -> str | None:
    """Go logs a file's name without its folder, but testify and stack traces give the whole path."""
    paths = (re.search(r"(?<!\S)/\S+_test\.go(?=:\d)", text) for text in output if "_test.go:" in text)
    return next((path[0] for path in paths if path), None)


def tests_in_dump(dump: Sequence[str]) -> list[str]:
    """The tests that a panic's report names: those listed at a timeout, or the first with a frame in the stacks."""
    texts = [text.strip() for text in dump]
    if "running tests:" in texts:
        listed = takewhile(bool, texts[texts.index("running tests:") + 1 :])
        return [text.partition(" (")[0] for text in listed]
    for stack in "\n".join(texts).split("\n\n"):
        frame = re.search(r"(?m)^(?:created by )?\S+\.(Test[^a-z\W]\w*+)[.(\s]", stack)
        if frame and "testing.(*T).Parallel" not in stack and frame[1] != "TestMain":
            return [frame[1]]
    return []
