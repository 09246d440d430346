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
    return f"I could not read that. Write it as {code(f'@{handle} {form}')}."


def too_many_commands(limit: int) -> str:
    return f"I take {limit} commands from one comment, and left the rest."


def not_allowed(verb: str, author_may: bool) -> str:
    who = "the pull request's author and people" if author_may else "people"
    return f"Only {who} with the triage role can use {code(verb)}."


def wrong_place(verb: str, place: str) -> str:
    return f"{code(verb)} works only on {place}."


def refused(verb: str, message: str) -> str:
    return f"I tried {code(verb)}, and was refused: {code(message)}"


def unknown_labels(guesses: dict[str, str | None]) -> str:
    sentences = [
        f"There is no label {code(name, 60)}" + (f"; did you mean {code(guess)}?" if guess else ".")
        for name, guess in list(guesses.items())[:LISTED]
    ]
    return " ".join([*sentences, "I changed nothing."])


def labels_need_triage(labels: Sequence[str], anyone: Sequence[str]) -> str:
    open_to_all = f" Anyone can change {_listed(anyone)}." if anyone else ""
    return f"Changing {_listed(labels)} needs the triage role, so I changed nothing.{open_to_all}"


def label_absent(label: str) -> str:
    return f"There is no {code(label)} here to replace."


def no_such_issue(reference: str) -> str:
    return f"{code(reference)} is not another issue of this repository."


def would_go_in_a_circle(number: int) -> str:
    return f"#{number} already leads to this issue."


def nothing_failed() -> str:
    return "I have read no such failure on this pull request's newest commit."


def no_such_failure(name: str, names: Sequence[str]) -> str:
    return f"No test called {code(name)} failed on the newest commit. These did: {_listed(names)}."


def which_failure(handle: str, command: str, names: Sequence[str]) -> str:
    example = code(f'@{handle} {command} "{names[0]}"')
    return f"Several things failed: {_listed(names)}. Say which one, as in {example}."


def corrected(names: Sequence[str], number: int, same: bool) -> str:
    return f"From now on, {_listed(names)} {'goes' if same else 'does not go'} to #{number}."


def not_matched(number: int) -> str:
    return f"Nothing here is matched to #{number}."


def not_filed(why: str) -> str:
    return f"I did not file it: {why}."


def nothing_to_rerun(names: Sequence[str], jobs: Sequence[str]) -> str:
    if not jobs:
        return "I found no job on the newest commit that I can run again."
    if not names:
        return "No job that I can run again has failed on the newest commit."
    return f"No job's name contains {_listed(names)}. There are {_listed(jobs)}."


def rerun_limit(limit: int) -> str:
    return f"This commit has had its {limit} re-runs. A new push starts the count again."


def watch_too_common(text: str, matched: Sequence[Occurrence]) -> str:
    lately = f" Lately it would have claimed {_listed(names_of(matched))}." if matched else ""
    return f"{code(text)} is so common that it would claim unrelated failures.{lately} Quote more of the error."


def watch_too_long(limit: int) -> str:
    return f"A watched text can have {limit} characters. Quote only the part of the error that never changes."


def watching(text: str, matched: Sequence[Occurrence], days: int) -> str:
    lately = f"{counted(len(matched), 'failure')}: {_listed(names_of(matched))}" if matched else "no failure"
    back_test = f"In the last {days} days it would have matched {lately}."
    return f"This issue now claims failures whose error holds {code(text)}. {back_test}"


def not_watching(text: str, watched: Sequence[str]) -> str:
    return f"This issue does not watch {code(text)}." + (f" It watches {_listed(watched)}." if watched else "")


def quarantined(quarantine: Quarantine, handle: str) -> str:
    return render("quarantine", quarantine=quarantine, handle=handle)


def quarantine_ended(quarantine: Quarantine, handle: str) -> str:
    return (
        f"The quarantine ended on {quarantine.until}, so a failure turns CI red again. "
        f"{code(f'@{handle} quarantine for 14 days')} starts another."
    )


def quarantine_can_be_lifted(flake: Status, is_lifted: bool, handle: str) -> str:
    counts = flake.statistics
    runs, passes = counted(flake.runs - counts.passes_since, "run"), counted(counts.seen_passes_since, "pass", "passes")
    action = (
        "I have lifted the quarantine." if is_lifted else f"{code(f'@{handle} unquarantine')} lifts the quarantine."
    )
    return (
        f"This test looks fixed. It failed in {flake.failures} of {runs}, and the logs show {passes} since. "
        f"Chance explains that less than once in 100. {action}"
    )


def quarantine_needs_coming_end(handle: str) -> str:
    return (
        "Nothing is quarantined: the end has to be a day in the coming ten years. "
        f"Write {code(f'@{handle} quarantine for 14 days')} or {code(f'@{handle} quarantine until YYYY-MM-DD')}."
    )


def nothing_to_quarantine() -> str:
    return "This issue names no test, so it quarantines nothing. Put the test's name in its title, and try again."


def quarantine_needs_open_issue() -> str:
    return "A quarantine holds only while its issue is open. Reopen this one first."


def suggestion(labels: Sequence[str], guarded: Sequence[str], twin: Match | None, handle: str) -> str:
    """`guarded` are the labels that fit and that the issue's author may not add."""
    return render("suggestion", labels=labels, guarded=guarded, twin=twin, handle=handle)


def names_of(occurrences: Sequence[Occurrence]) -> list[str]:
    return [str(each.failure.id) if each.failure else "a job's own error" for each in occurrences]
