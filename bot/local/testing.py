"""`samehere test`, from the whole run to the exit status. A run that passes loads none of the rest."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from bot.local.actions import event_field
from bot.local.command_lines import RunnerCommand
from bot.local.output import Ran, run_and_keep


@dataclass(frozen=True, slots=True)
class Options:
    retries: int
    template: Sequence[str] | None
    repeats: int
    base: str | None
    app: str | None
    label: str | None


def run_tests(words: Sequence[str], command: RunnerCommand | None, options: Options) -> int:
    """Run the command, with its retries and repeats. Returns the exit status."""
    began = time.time()
    first = command.with_arguments(command.runner.whole_run(command.arguments)) if command else words
    # The words as they were typed, unless the runner needs more.
    is_unchanged = command is None or first == command.with_arguments(command.arguments.given)
    in_order = command is not None and command.runner.needs_streams_in_order(command.arguments)
    with run_and_keep(words if is_unchanged else first, echo=True, in_order=in_order) as whole:
        if whole.exit.status == 0 and not options.repeats and not (command and _may_claim_a_fix()):
            return 0
        return _go_on(words, command and command.having_printed(whole.output.ends()), whole, options, began)


def _may_claim_a_fix() -> bool:
    text = " ".join(str(event_field("pull_request", key) or "") for key in ("title", "body")).lower()
    return any(word in text for word in ("fix", "close", "resolve")) and any(
        s in text for s in ("#", "gh-", "/issues/")
    )


def _go_on(words: Sequence[str], command: RunnerCommand | None, whole: Ran, options: Options, began: float) -> int:
    from bot.local.repeating import prove_fixes, repeat_changed
    from bot.local.reports import keeping_reports
    from bot.local.retrying import RetryOptions, status_after_retries
    from bot.local.session import Session

    session, status = Session(words, command, options.app, options.label), whole.exit.status
    with keeping_reports([*words, *(command.arguments.in_script if command else ())], began):
        if status:
            status = status_after_retries(session, whole, RetryOptions(options.retries, options.template))
        if not status and options.repeats:
            status = repeat_changed(session, options.repeats, options.base)
        if not status and session.claimed_fixes:
            status = prove_fixes(session)
    session.write_summary()
    return status
