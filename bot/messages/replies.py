"""What the bot answers to commands and to new issues."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from bot.matching import Match
from bot.messages.markdown import code, counted, render
from bot.model.jobs import Occurrence
from bot.model.statuses import Status
from bot.policy.quarantine import Quarantine

LISTED = 10


class Described(Protocol):
    """A command, as the table of `@bot help` shows it."""

    @property
    def usage(self) -> str: ...
    @property
    def does(self) -> str: ...
    @property
    def who(self) -> str: ...


def _listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(code(name, 120) for name in names[:LISTED]) + more


def help_table(verbs: Iterable[Described], handle: str) -> str:
    return render("help", verbs=verbs, handle=handle)


def usage(handle: str, form: str) -> str:
    return f"I did not understand that command, so I did nothing. Write it as {code(f'@{handle} {form}')}."


def too_many_commands(limit: int) -> str:
    return f"I ran only the first {limit} commands of that comment. Put the rest in a new comment."


def not_allowed(verb: str, author_may: bool) -> str:
    who = "the pull request's author and people" if author_may else "people"
    return f"Only {who} with the triage role can use {code(verb)}, so I did nothing. Ask a maintainer."


def wrong_place(verb: str, place: str) -> str:
    return f"{code(verb)} works only on {place}, so I did nothing."


def refused(verb: str, message: str) -> str:
    return f"I tried {code(verb)}, but my request was refused: {code(message)}"


def unknown_labels(guesses: dict[str, str | None]) -> str:
    sentences = [
        f"There is no label {code(name, 60)}" + (f"; did you mean {code(guess)}?" if guess else ".")
        for name, guess in list(guesses.items())[:LISTED]
    ]
    return " ".join([*sentences, "I changed nothing."])


def labels_need_triage(labels: Sequence[str], anyone: Sequence[str]) -> str:
    open_to_all = f" Anyone can change {_listed(anyone)}." if anyone else ""
    return f"Changing {_listed(labels)} needs the triage role, so I changed nothing. Ask a maintainer.{open_to_all}"


def label_absent(label: str) -> str:
    return f"The label {code(label)} is not set here, so I replaced nothing."


def no_such_issue(reference: str) -> str:
    return f"{code(reference)} is not another issue of this repository, so I did nothing. Check the number."


def would_go_in_a_circle(number: int) -> str:
    return f"#{number} is already marked as the same as this issue, so I did nothing."


def nothing_failed() -> str:
    return "I found no such failure on this pull request's newest commit. If a job is still running, try again later."


def no_such_failure(name: str, names: Sequence[str]) -> str:
    return f"No test called {code(name)} failed on the newest commit. These did: {_listed(names)}."


def which_failure(handle: str, command: str, names: Sequence[str]) -> str:
    example = code(f'@{handle} {command} "{names[0]}"')
    return f"Several things failed: {_listed(names)}. Say which one, as in {example}."


def corrected(names: Sequence[str], number: int, same: bool) -> str:
    return f"From now on, I will {'report' if same else 'not report'} failures of {_listed(names)} on #{number}."


def not_matched(number: int) -> str:
    return f"Nothing here is matched to #{number}, so there is nothing to correct."


def not_filed(why: str) -> str:
    return f"I did not report this failure on an issue, because {why}."


def nothing_to_rerun(names: Sequence[str], jobs: Sequence[str]) -> str:
    if not jobs:
        return "I found no job on the newest commit that I can run again."
    if not names:
        return "No job that I can run again has failed on the newest commit."
    return f"No job's name contains {_listed(names)}. Choose from {_listed(jobs)}."


def rerun_limit(limit: int) -> str:
    return f"I re-run a commit {limit} times at most, and this one has reached that limit. Push a commit to try again."


def watch_too_common(text: str, matched: Sequence[Occurrence]) -> str:
    lately = f" Recently it would have matched {_listed(names_of(matched))}." if matched else ""
    return (
        f"I am not watching {code(text)}: those words are so common in errors that unrelated failures would end up "
        f"here.{lately} Try again with more of the error."
    )


def watch_too_long(limit: int) -> str:
    return f"I can watch for {limit} characters at most. Try again with only the part of the error that never changes."


def watching(text: str, matched: Sequence[Occurrence], days: int) -> str:
    lately = f"{counted(len(matched), 'failure')}: {_listed(names_of(matched))}" if matched else "no failure"
    back_test = f"In the last {days} days that would have matched {lately}."
    return f"From now on, I will report here each failure whose error contains {code(text)}. {back_test}"


def not_watching(text: str, watched: Sequence[str]) -> str:
    return f"This issue does not watch {code(text)}." + (f" It watches {_listed(watched)}." if watched else "")


def quarantined(quarantine: Quarantine, handle: str) -> str:
    return render("quarantine", quarantine=quarantine, handle=handle)


def quarantine_ended(quarantine: Quarantine, handle: str) -> str:
    return (
        f"The quarantine ended on {quarantine.until}, so CI turns red again when this test fails. "
        f"Fix the test, or comment {code(f'@{handle} quarantine for 14 days')} to get more time."
    )


def looks_fixed(flake: Status) -> str:
    counts = flake.statistics
    runs, passes = counted(flake.runs - counts.passes_since, "run"), counted(counts.seen_passes_since, "pass", "passes")
    return (
        f"This test looks fixed. It used to fail in {flake.failures} of {runs}, and the logs show {passes} in a row "
        "since. A test that was still flaky would manage that less than 1 time in 100."
    )


def quarantine_can_be_lifted(flake: Status, is_lifted: bool, handle: str) -> str:
    if is_lifted:
        return f"{looks_fixed(flake)} I have lifted the quarantine."
    return f"{looks_fixed(flake)} To lift the quarantine, comment {code(f'@{handle} unquarantine')}."


def quarantine_needs_coming_end(handle: str) -> str:
    return (
        "Nothing is quarantined: the end must be a day within the next ten years. "
        f"Write {code(f'@{handle} quarantine for 14 days')} or {code(f'@{handle} quarantine until YYYY-MM-DD')}."
    )


def nothing_to_quarantine() -> str:
    return "This issue names no test, so nothing is quarantined. Put the test's name in its title, and try again."


def quarantine_needs_open_issue() -> str:
    return "Nothing is quarantined, because this issue is closed. Reopen it, and try again."


def suggestion(labels: Sequence[str], guarded: Sequence[str], twin: Match | None, handle: str) -> str:
    """The comment on a person's new issue: labels that fit, and an open issue (`twin`) about the same test.

    `guarded` are the labels that fit and that the issue's author may not add.
    """
    return render("suggestion", labels=labels, guarded=guarded, twin=twin, handle=handle)


def names_of(occurrences: Sequence[Occurrence]) -> list[str]:
    return [str(found.failure.id) if found.failure else "an error outside any test" for found in occurrences]
