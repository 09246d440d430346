"""After a failed run: run its failed tests again, and decide whether it may pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.failures import Failure, Reading
from bot.local.flaky_issues import issues_about
from bot.local.output import Ran, run_and_keep
from bot.local.processes import CannotStart
from bot.local.quarantines import read_quarantines, shared_names
from bot.local.scripts import left_out_by
from bot.local.session import Session
from bot.messages.markdown import counted, shortened
from bot.policy.gate import GateFinding, doubt_about, quarantine_finding
from bot.policy.retries import (
    MOST_RETRIED,
    Excuse,
    Tries,
    excuse_as_known_flake,
    failure_of,
    is_seen_to_pass,
    is_sound,
)

_FIRST_STATUS_OF_DEATH = 124
"""The lowest exit status that is `timeout`'s, a shell's or a signal's. Perl and Maven's launchers may also give 255."""
_LINES_SHOWN = 10


@dataclass(frozen=True, slots=True)
class RetryOptions:
    retries: int
    template: Sequence[str] | None
    """The words of `--retry-with`."""


def status_after_retries(session: Session, whole: Ran, options: RetryOptions) -> int:
    status = whole.exit.status
    reading = whole.output.read(session.config.checks.reader_patterns)
    failed = [failure for failure in reading.failures if failure.outcome == "failed"]
    if doubt := _doubt(session, whole, reading, failed):
        return _stands(session, status, doubt if failed or not session.fault else f"{doubt}. {session.fault}")
    tests = [Tries(failure) for failure in failed]
    if reason := _reason_not_to_retry(session, failed, options):
        session.say(f"nothing is retried: {reason}")
    else:
        _retry(session, tests, options)
    excuses = excuses_of(session, tests, reading)
    for tries, excuse in zip(tests, excuses, strict=True):
        if len(tests) <= MOST_RETRIED or excuse.holds:
            is_news = excuse.holds or tries.has_passed
            session.report(tries.failure.test, _outcome(tries), excuse.why, error=tries.failure.error, annotate=is_news)
    if unexcused := sum(not excuse.holds for excuse in excuses):
        return _stands(session, status, session.fault or f"{counted(unexcused, 'test')} failed with no excuse")
    if (command := session.command) and (doubt := command.runner.left_out(command.arguments, session.ask)):
        return _stands(session, status, doubt)
    issues = dict.fromkeys(f"{session.settings.web_url}/{session.repository_name}/issues/{e.issue}" for e in excuses)
    session.say(f"exit 0, since nothing else went wrong. See {' '.join(issues)}")
    return 0


def excuses_of(session: Session, tests: Sequence[Tries], reading: Reading) -> list[Excuse]:
    config, today = session.config, datetime.now(UTC).date()
    with session.keeping_faults(), session.github() as repository:
        quarantines = read_quarantines(repository, session.label or config.labels.quarantine, session.app)
        shared = shared_names(reading.failures, quarantines)
        findings = [quarantine_finding(tries.failure, [reading], quarantines, today, shared) for tries in tests]
        passed = [
            tries.failure for tries, found in zip(tests, findings, strict=True) if tries.has_passed and not found.passes
        ]
        issues = issues_about(passed, repository, config)
        excuses = [
            excuse_as_known_flake(tries.failure, issues.get(tries.failure))
            if tries.failure in passed
            else Excuse(found.passes, _in_words(found), found.issue)
            for tries, found in zip(tests, findings, strict=True)
        ]
        return [
            Excuse(False, f"this pull request says that it fixes #{excuse.issue}", excuse.issue)
            if excuse.issue in session.claimed_fixes
            else excuse
            for excuse in excuses
        ]
    return [Excuse(False, "its issues could not be read") for _ in tests]


def _in_words(finding: GateFinding) -> str:
    if finding.passes:
        return f"it is {finding.why}"
    return finding.why if finding.issue else "it counts as a failure"


def _stands(session: Session, status: int, reason: str) -> int:
    session.say(f"exit {status}, as the command did: {reason.rstrip('.')}.")
    return status


def _doubt(session: Session, whole: Ran, reading: Reading, failed: Sequence[Failure]) -> str | None:
    """Why neither a retry nor a quarantine could make up for this run."""
    status, command = whole.exit.status, session.command
    if not failed:
        return reading.problem or "its output names no failed test"
    if (status != command.runner.failure_status) if command else (_FIRST_STATUS_OF_DEATH <= status != 255):
        return "that status means more than failed tests"
    runners = {failure.runner for failure in failed}
    return left_out_by(session.words, whole.output.ends(), runners) or doubt_about(reading)


def _reason_not_to_retry(session: Session, failed: Sequence[Failure], options: RetryOptions) -> str | None:
    if not options.retries:
        return "--retries is 0"
    if len(failed) > MOST_RETRIED:
        return f"{len(failed)} tests are too many, and the limit is {MOST_RETRIED}"
    if not options.template and not session.command:
        return "it is not known how this command runs one test. Say how with --retry-with 'PROGRAM {test}'"
    return None


def _retry(session: Session, tests: Sequence[Tries], options: RetryOptions) -> None:
    for tries in tests:
        session.say(f"retrying {tries.failure.test}, after: {shortened(tries.failure.error, 200) or 'no message'}")
    for _ in range(options.retries):
        waiting = [tries for tries in tests if not tries.has_passed]
        runs = list(_runs(session, waiting, options.template))
        for tries in waiting:
            tries.retries, tries.has_no_result = tries.retries + 1, True
        last_words: list[str] = []
        for words, selected in runs:
            last_words = _run_once(session, words, selected, tests) or last_words
        if any(tries.has_no_result for tries in waiting) and waiting[0].retries == options.retries:
            for line in last_words:
                session.say(f"| {line}")


def _runs(
    session: Session, waiting: Sequence[Tries], template: Sequence[str] | None
) -> Iterator[tuple[list[str], Sequence[Tries]]]:
    """Each command to run, and the tests that it may show to pass."""
    if template:
        for tries in waiting:
            if not tries.failure.test.startswith("-"):
                yield [word.replace("{test}", tries.failure.test) for word in template], [tries]
    elif command := session.command:
        own = [tries for tries in waiting if tries.failure.runner == command.runner.name]
        # One id that the runner does not find, such as one with a random parameter, can stop a run of several.
        together = [tries for tries in own if not tries.has_no_result]
        for group in filter(None, [together, *([tries] for tries in own if tries.has_no_result)]):
            for arguments in command.runner.select_tests(command.arguments, [tries.failure for tries in group]):
                yield command.with_arguments(arguments), group


def _run_once(session: Session, words: Sequence[str], selected: Sequence[Tries], tests: Sequence[Tries]) -> list[str]:
    """Note what this run shows of the selected tests. Returns its last lines, unless it named a failed test."""

    def as_run(tries: Tries) -> Failure:
        return session.command.runner.as_selected(tries.failure) if session.command else tries.failure

    try:
        with run_and_keep(words) as ran:
            reading, printed = ran.output.read(session.config.checks.reader_patterns), ran.output.ends()
    except CannotStart as error:
        return [str(error)]
    is_trusted = is_sound(reading, ran.exit.status, [as_run(tries) for tries in tests])
    for tries in selected:
        if is_trusted and is_seen_to_pass(as_run(tries), reading):
            tries.has_passed, tries.has_no_result = True, False
        elif failure_of(as_run(tries), reading):
            tries.has_no_result = False
    is_told = is_trusted and reading.failures
    return [] if is_told else [line[:300] for line in printed.splitlines() if line.strip()][-_LINES_SHOWN:]


def _outcome(tries: Tries) -> str:
    if tries.has_passed:
        return f"passed on retry {tries.retries}"
    if tries.has_no_result:
        return "was not seen to pass on a retry"
    return f"did not pass in {tries.retries + 1} tries" if tries.retries else "did not pass"
