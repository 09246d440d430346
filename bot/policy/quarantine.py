"""Which list of quarantined tests counts on an issue, what it names, and when it ends."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from bot.matching import covers
from bot.model.statuses import Status
from bot.policy.authors import WORKFLOW_LOGIN

LIST_REACTION = "rocket"
"""The reaction that the bot adds to its own list.

Another App or workflow can be made to repeat a text, but not to react to it.
"""
MOST_QUARANTINED = 80
LONGEST_NAME = 300
LONGEST_DAYS = 3650
_CLOCK_SLACK = timedelta(seconds=2)
_DAYS_IN = {"day": 1, "week": 7, "month": 30}


@dataclass(frozen=True, slots=True)
class Quarantine:
    """What an issue claimed at the moment when it was quarantined."""

    tests: tuple[str, ...]
    kinds: tuple[str, ...] = ()
    """The kinds of error that it covers; empty for any."""
    until: date | None = None
    """Its last day, in UTC."""
    exact: tuple[str, ...] = ()
    """Those of `tests` that are known to be whole ids. Any other may be a person's abbreviation."""
    since: date | None = None
    """Its first day, which a renewal keeps."""

    def has_ended(self, today: date) -> bool:
        return self.until is not None and self.until < today


@dataclass(frozen=True, slots=True)
class PostedList:
    """A comment that holds a quarantine's marker, whoever wrote it."""

    quarantine: Quarantine
    author: str
    edited_at: datetime | None = None
    reactions: tuple[tuple[str, str, datetime], ...] = ()
    """The content, the author and the time of each reaction."""
    acknowledges_command: bool = False
    """It answers a member's `quarantine` command, to which its author gave a 👍."""


def last_day(end: str, today: date) -> date | None:
    """The date that `7 days`, `2 weeks` or `2027-03-01` stands for. None unless it lies in the coming ten years."""
    try:
        if span := re.fullmatch(r"(\d+) (day|week|month)s?", end):
            day = today + timedelta(days=int(span[1]) * _DAYS_IN[span[2]])
        else:
            day = date.fromisoformat(end)
    except (ValueError, OverflowError):
        return None
    return day if 0 <= (day - today).days <= LONGEST_DAYS else None


def narrowed(quarantine: Quarantine, statuses: Iterable[Status]) -> Quarantine:
    """The quarantine with each abbreviated name replaced by the first test of that name that failed on its issue.

    A whole class or file, which ends in `*`, stays as it is. So does a name that no failure has matched yet.
    """
    failed = [status.failure for status in sorted(statuses, key=lambda status: status.first_seen) if status.failure]
    ids, tests = {str(failure.id) for failure in failed}, []
    for name in quarantine.tests:
        is_whole = name.endswith("*") or name in ids or name in quarantine.exact
        named = () if is_whole else (str(failure.id) for failure in failed if covers([name], failure))
        tests.append(next((test for test in named if len(test) <= LONGEST_NAME), name))
    exact = (test for test in dict.fromkeys(tests) if test in ids or test in quarantine.exact)
    return replace(quarantine, tests=tuple(dict.fromkeys(tests)), exact=tuple(exact))


def list_in_force(posted: Iterable[PostedList], app: str | None) -> Quarantine | None:
    """Of one issue's lists, oldest first, the latest that the bot wrote, as a workflow or as an App.

    `app` is the bot's slug. Without it, the bot is the first App that vouched for its list as an echo cannot.
    """
    lists = list(posted)
    vouching = (listed.author for listed in lists if _is_vouched_for_by_its_app(listed))
    trusted_app = f"{app.removeprefix('@').removesuffix('[bot]')}[bot]" if app else next(vouching, "")
    for listed in reversed(lists):
        if listed.author == WORKFLOW_LOGIN:
            if is_vouched_for_by_a_bot(listed):
                return listed.quarantine
        elif listed.author.casefold() == trusted_app.casefold():
            return listed.quarantine
    return None


def _is_vouched_for_by_its_app(listed: PostedList) -> bool:
    if listed.author == WORKFLOW_LOGIN or not is_bot(listed.author):
        return False
    has_reacted = any((content, login) == (LIST_REACTION, listed.author) for content, login, _ in listed.reactions)
    return has_reacted or listed.acknowledges_command


def is_vouched_for_by_a_bot(listed: PostedList) -> bool:
    """Whether a bot has put `LIST_REACTION` on the list.

    A reaction outlasts an edit, so it vouches only for a text that is no newer than itself.
    """
    return any(
        content == LIST_REACTION and is_bot(login) and at + _CLOCK_SLACK >= (listed.edited_at or at)
        for content, login, at in listed.reactions
    )


def is_bot(login: str) -> bool:
    """Whether a login is an App's.

    No person's login holds brackets. An account's `type` is less sure: GitHub has given bots the type User.
    """
    return login.endswith("[bot]")
