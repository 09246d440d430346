"""The commands with which a reader can make a flaky test fail."""

from bot.failures import Selection, repeat_command
from bot.history.chance import runs_to_see_it_fail
from bot.model.issues import real_number
from bot.model.statuses import Status

# The runners that `samehere reproduce` knows, and the usual command for all of their tests.
WHOLE_SUITE = {
    "pytest": "pytest",
    "unittest": "python -m unittest",
    "go": "go test ./...",
    "cargo": "cargo test --workspace",
    "jest": "npx jest",
    "vitest": "npx vitest run",
    "rspec": "bundle exec rspec",
}


def reproducing(flake: Status, *, shares_issue: bool = False) -> str | None:
    """The `samehere reproduce` command for a flaky test. None where that does not know its runner."""
    failure, issue = flake.failure, real_number(flake.issue)
    if failure is None or not flake.is_flaky or failure.runner not in WHOLE_SUITE or not failure.selection:
        return None
    test = failure.family if "[redacted]" in failure.test else failure.test
    naming = [*([str(issue)] if issue else []), *([f"--test={test}"] if shares_issue or not issue else [])]
    words = ("samehere", "reproduce", *naming, "--", *WHOLE_SUITE[failure.runner].split())
    return str(Selection(words, folder=failure.selection.folder))


def repeating(flake: Status) -> str | None:
    """A command that runs a flaky test as often as its rate calls for, with any runner."""
    if flake.failure is None or not flake.is_flaky:
        return None
    return repeat_command(flake.failure, runs_to_see_it_fail(flake.failures, flake.runs))
