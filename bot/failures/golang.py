"""What Go's tests print, whether it comes as plain text or inside JSON events."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.model import Failure
from bot.failures.paths import repository_path
from bot.failures.roster import Result, RosterDraft
from bot.failures.runner import Runner

# panic: boom      fatal error: all goroutines are asleep      SIGQUIT: quit
FATAL = regex(r"(?:panic|fatal error|throw): |SIG[A-Z]{3,4}: [a-z]|unexpected fault address |Exception 0x\w+ 0x")
# stock_test.go:5: no apples are left
LOGGED = regex(r"\s*(?P<file>[\w./-]+\.go):\d+:(?: (?P<said>.*)|$)")
STOPPED_PARENT = "subtest may have called FailNow on a parent test"
"""The message after which a parent's later subtests do not run."""
# cart/cart.go:3:5: undefined: total
BUILD_ERROR = regex(r"(?:vet: )?\S+\.go:\d+:\d+: ")

# `t.Log` and `t.Error` look alike, so only its words tell a parent's complaint from a note.
_COMPLAINT = regex(
    r"(?i)\b(?:err(?:or)?s?|fail\w*|panic|want\w*|(?:un)?expect\w*|got|should|must|not|no|cannot|unable|\w+n't"
    r"|timed? ?out|leak\w*|race|mismatch\w*|differ\w*|missing|invalid|wrong|too|refused|denied|exceeded)\b"
)
_TESTIFY_FIELD = regex(r"\s*(?:Error Trace|Error|Test|Messages|Diff):")
# example.com/shop/cart.TestTotal.func1(0xc000102000)
_TEST_FRAME = regex(r"(?m)^(?:created by )?\S+\.(Test[^a-z\W]\w*+)[.(\s·]")
_PROCESSORS = regex(r"-\d+$")
_MODULE = regex(r"(?:(?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/]+(?:/v\d+)?|\.)(?:/|$)")


class GoRunner(Runner):
    """The base of Go's runners.

    A draft's scope is its package. A name that fails in a second package is kept under `package.name`.
    """

    def identify(self, test: str) -> tuple[str, str]:
        """The name and family of a Go test: its id without subtests or the number of processors.

        Benchmarks, and tests under `-cpu`, end with the number of processors.
        """
        name = test if test.endswith(".go") else _PROCESSORS.sub("", test.partition("/")[0])
        return name, name

    def to_failure(self, draft: DraftFailure) -> Failure:
        """Build the failure of a Go test.

        The family has the package's path within its repository, which is also how gotestsum prints it.
        """
        package = draft.target or "."
        test = draft.test.removeprefix(f"{package}.")
        family = family_in(package, self.identify(test)[0])
        failure = super().to_failure(replace(draft, test=test, family=family))
        return failure if failure.file else replace(failure, file=_logging_file(package, failure.excerpt))

    def passes(self) -> Iterator[DraftFailure]:
        return (replace(draft, scope="", target=draft.scope, runner="go") for draft in super().passes())

    def add_to(self, roster: RosterDraft) -> None:
        """Add the listed tests and packages to the roster. A listed test has its package in the place of its scope."""
        for (test, _, package, _), result in self.listing.tests.items():
            name = self.identify(test)[0]
            roster.add_test("", family_in(package, name), name, test, result)
        for (_, package), result in self.listing.groups.items():
            roster.add_group("", package or ".", result)
        for scope in self.listing.ended_scopes:
            roster.add_scope(scope)
        if self.listing.is_complete and not self.running:
            roster.listed_in_full.add("go")

    def list_package(self, package: str, results: Mapping[str, Result], *, has_ended: bool = True) -> None:
        """Note a package's run. Without `-v` it names no test, and any of them may have been skipped."""
        for test, result in results.items():
            self.listing.add_test(test, result, scope=package)
        if not has_ended:
            self.listing.leave_gap()
            return
        if not results:
            self.listing.add_group(_folder(package), "ran")
        self.listing.ended_scopes.add(package)
        self.listing.end_run()

    def build_failed(self, package: str, errors: Sequence[tuple[Line, str]]) -> None:
        """Record that this package did not build. `errors` has the compiler's lines, and what each says."""
        self.cut_short()
        line, error = errors[0] if errors else (self.line, "")
        self.failed_outside_tests(error, scope=package, line=line, excerpt=[line for line, _ in errors])

    def command(self, draft: DraftFailure) -> Sequence[str]:
        if draft.test.endswith(".go"):
            return ()
        shuffle = [f"-shuffle={draft.runner_seed}"] if draft.runner_seed else []
        # gotestsum shortens packages to paths, which cannot be told from modules whose names have no host.
        package = draft.target if draft.target and re.match(r"\w[\w-]*\.", draft.target) else "./..."
        return ["go", "test", package, "-run", f"^{self.identify(draft.test)[0]}$", *shuffle]

    def key(self, package: str, test: str) -> str:
        known = self.drafts.get(test)
        if known is None or known.target is None or package == ".":
            return test
        shorter, longer = sorted((known.target, package), key=len)
        return test if f"/{longer}".endswith(f"/{shorter}") else f"{package}.{test}"

    def drop_silent_parents(self) -> None:
        """Forget each test that failed only because its subtest did. A parent with a complaint of its own stays."""
        for test, draft in list(self.drafts.items()):
            parent = test
            while "/" in parent:
                parent = parent.rpartition("/")[0]
                known = self.drafts.get(parent)
                if known and not _COMPLAINT.search(known.error) and draft.outcome in ("failed", known.outcome):
                    self.forget(parent)


def family_in(package: str, name: str) -> str:
    return ".".join(filter(None, (_folder(package), name)))


@lru_cache(maxsize=256)
def _folder(package: str) -> str:
    if package.startswith("_/"):  # outside any module, a package is named by its absolute path
        return (repository_path(f"{package[1:]}/") or "").rstrip("/")
    return package[module.end() :] if (module := _MODULE.match(package)) else package


def _logging_file(package: str, output: str) -> str | None:
    """The last test file that logged a message, under its package's folder where that is sure to end its path."""
    names = re.findall(r"(?m)^\s*([\w.-]+_test\.go):\d+:", output)
    folder = _folder(package)
    if not names:
        return None
    return (
        f"{folder}/{names[-1]}" if folder and "." not in folder.partition("/")[0] and folder != package else names[-1]
    )


def error_in(output: Sequence[str]) -> str:
    """The error in a test's output: a panic, else testify's first complaint, else the last message.

    `t.Log` and `t.Fatal` look alike, so the last message is the best guess.
    """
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
    """The path of the test file in a test's output.

    Go logs a file's name without its folder, but testify and stack traces give the whole path.
    """
    paths = (re.search(r"(?<!\S)/\S+_test\.go(?=:\d)", text) for text in output if "_test.go:" in text)
    return next((path[0] for path in paths if path), None)


def tests_in_dump(dump: Sequence[str]) -> list[str]:
    """The tests that a panic's report names: those listed at a timeout, or the first with a frame in the stacks."""
    texts = [text.strip() for text in dump]
    if "running tests:" in texts:
        listed = takewhile(bool, texts[texts.index("running tests:") + 1 :])
        return [text.partition(" (")[0] for text in listed]
    for stack in "\n".join(texts).split("\n\n"):
        # The outermost frame is the test's own. A parallel test that waits for its turn has not run yet.
        frames = [test for test in _TEST_FRAME.findall(f"{stack}\n") if test != "TestMain"]
        if frames and "testing.(*T).Parallel" not in stack:
            return frames[-1:]
    return []
