"""After a run that passed: repeat the tests that a change touches, and those that it says it fixes."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from bot.failures import Reading
from bot.history.chance import runs_to_see_it_fail
from bot.local import actions, checkout
from bot.local.command_lines import RunnerCommand
from bot.local.flaky_issues import flaky_labels, read_issue
from bot.local.output import Ran, run_and_keep
from bot.local.processes import write_all
from bot.local.retrying import excuses_of
from bot.local.session import Session
from bot.matching import claimed_tests, covers
from bot.messages.markdown import counted
from bot.policy.gate import doubt_about
from bot.policy.retries import FlakyIssue, Tries, is_seen_to_pass

PROOF_SECONDS = 300.0
MISTAKE = 2
_MOST_FIXES = 10


def repeat_changed(session: Session, times: int, base: str | None) -> int:
    """Run the tests in changed files this many more times, each in a new process. Returns the exit status."""
    command, base = session.command, base or checkout.default_base()
    assert command, "the command line was checked before the run"
    if (changed := _changed_files(session, base)) is None:
        session.say(f"exit {MISTAKE}: git cannot compare this checkout with {base}. Fetch it, or name another --base.")
        return MISTAKE
    runs = _runs_of_files(session, command, changed)
    if not runs:
        session.say(f"nothing to repeat: no file with tests of this command differs from {base}")
        return 0
    session.say(f"repeating the tests in files that differ from {base}, {counted(times, 'time')}")
    for number in range(1, times + 1):
        for words in runs:
            with run_and_keep(words) as ran:
                if ran.exit.status and not _has_only_quarantined_failures(session, reading := _read(session, ran)):
                    return _report_failure(session, ran, reading, f"repeat {number} of {times}", "its file was changed")
    session.say(f"the changed tests held in {counted(times, 'repeat')}")
    return 0


def prove_fixes(session: Session) -> int:
    """Repeat each flaky test that the pull request says it fixes, as often as a proof needs. Returns a status."""
    if (command := session.command) is None:
        return 0
    deadline = time.monotonic() + PROOF_SECONDS
    for flaky in _claimed_flakes(session):
        if status := _prove(session, command, flaky, deadline):
            return status
    return 0


def _changed_files(session: Session, base: str) -> list[str] | None:
    """The files that differ from the base.

    A checkout without credentials cannot fetch its base, but GitHub lists a pull request's files.
    """
    if (changed := checkout.changed_files(base)) is not None:
        return changed
    if (pull := actions.event_field("pull_request", "number")) and base == checkout.default_base():
        folder = checkout.git("rev-parse", "--show-prefix") or ""
        with session.keeping_faults(), session.github() as repository:
            return [file.removeprefix(folder) for file in repository.changed_files(pull) if file.startswith(folder)]
    return None


def _runs_of_files(session: Session, command: RunnerCommand, files: Sequence[str]) -> list[list[str]]:
    files = [file for file in files if re.search(command.runner.test_file, file) and Path(file).is_file()]
    selections = command.runner.select_files(command.arguments, files, session.ask) if files else []
    return [command.with_arguments(arguments) for arguments in selections]


def _read(session: Session, ran: Ran) -> Reading:
    return ran.output.read(session.config.checks.reader_patterns)


def _has_only_quarantined_failures(session: Session, reading: Reading) -> bool:
    failed = [Tries(failure) for failure in reading.failures if failure.outcome == "failed"]
    if not failed or doubt_about(reading):
        return False
    return all(excuse.holds for excuse in excuses_of(session, failed, reading))


def _report_failure(session: Session, ran: Ran, reading: Reading, when: str, why: str) -> int:
    """Print the whole output of a repeat that failed, report its failures, and return the exit status."""
    for block in ran.output.blocks():
        write_all(2, block)
    for failure in reading.failures:
        session.report(failure.test, f"did not pass in {when}", why, error=failure.error)
    status = ran.exit.status or 1
    session.say(f"exit {status}: the tests passed once, and not in {when}.")
    return status


def _claimed_flakes(session: Session) -> list[FlakyIssue]:
    """The flaky issues that the pull request says it fixes.

    Most fixes are of other issues, so a token that is missing or refused is no reason to fail.
    """
    flakes, config = [], session.config
    with session.keeping_faults(), session.github() as repository:
        for issue in filter(None, map(repository.issue, session.claimed_fixes[:_MOST_FIXES])):
            if issue.state == "open" and flaky_labels([label.name for label in issue.labels], config):
                flakes.append(read_issue(issue, repository, config))
    if session.fault:
        session.say(f"no fix is put to the test, since its issue could not be read. {session.fault}")
    return flakes


def _prove(session: Session, command: RunnerCommand, flaky: FlakyIssue, deadline: float) -> int:
    number, why = flaky.issue.number, f"this pull request says that it fixes #{flaky.issue.number}"
    tests, claimed = [], claimed_tests(flaky.issue.profile)
    for words in _runs_of_files(session, command, _files_of(flaky)):
        # People abbreviate, so the files that hold such a name are run once for the tests' ids.
        with run_and_keep(words, timeout=deadline - time.monotonic()) as ran:
            reading = _read(session, ran)
            if not ran.exit.timed_out and any(covers(claimed, failure) for failure in reading.failures):
                return _report_failure(session, ran, reading, "a second run", why)
            tests += [test for test in ran.output.passed_tests() if covers(claimed, test)]
    if not tests:
        session.say(f"#{number} is not put to the test: none of the tests that it names was seen to pass here")
        return 0
    needed, passes = flaky.passes_to_prove or runs_to_see_it_fail(0, 0), 0
    session.say(f"repeating {', '.join(test.test for test in tests)} {counted(needed, 'time')}, since {why}")
    runs = [command.with_arguments(words) for words in command.runner.select_tests(command.arguments, tests)]
    while passes < needed:
        unseen = list(tests)
        for words in runs:
            with run_and_keep(words, timeout=deadline - time.monotonic()) as ran:
                reading = _read(session, ran)
                if ran.exit.timed_out:
                    break
                if ran.exit.status or reading.failures:
                    return _report_failure(session, ran, reading, f"repeat {passes + 1} of {needed}", why)
                unseen = [test for test in unseen if not is_seen_to_pass(test, reading)]
        if unseen:
            break
        passes += 1
    verdict = (
        f"that shows that #{number} is fixed" if passes == needed else f"a fix of #{number} takes {needed} to show"
    )
    for family in dict.fromkeys(test.family for test in tests):
        session.report(family, f"passed {counted(passes, 'repeat')} in a row", verdict)
    return 0


def _files_of(flaky: FlakyIssue) -> list[str]:
    """The files that hold a name which the issue claims."""
    own = flaky.issue.failure
    names = [own.name, own.family] if own else [claim.text for claim in flaky.issue.profile.claims if claim.trusted]
    # A sentence may start with the titles of groups, which stand elsewhere in the file.
    last_words = {".{0,9}".join(re.findall(r"\w+", name)[-2:]) for name in names} - {""}
    files = {file for pattern in last_words for file in checkout.files_holding(pattern)}
    return sorted(files)
