"""Reads the clues from an issue or a log."""

import io
import sys
from pathlib import Path

from bot.failures import read_stream, read_text
from bot.local.reproducing.clues import Clues, Mistake, kinds_of, listed
from bot.matching import claimed_tests, covers
from bot.runtime.text import decode

_LONGEST_TEXT = 16 * 1024 * 1024
"""Seeds and the order are looked for in this much of a log."""


def clues_of_log(name: str, test: str | None) -> Clues:
    """Read the clues in a log or a report. `test` chooses among several that failed."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            stream = file if file.seekable() else io.BytesIO(file.read())
            text = decode(stream.read(_LONGEST_TEXT))
            stream.seek(0)
            reading = read_stream(stream)
    except OSError as error:
        raise Mistake(f"Cannot read {name}: {error.strerror}.") from None
    failures = [failure for failure in reading.failures if not test or test == failure.test or covers([test], failure)]
    if not failures and not test:
        problem = f" ({reading.problem})" if reading.problem else ""
        raise Mistake(f"{name} shows no failed test{problem}. Name one with --test.")
    if not test and len({failure.id for failure in failures}) > 1:
        failed = listed([failure.test for failure in failures])
        raise Mistake(f"{len(failures)} tests failed in {name}. Choose one with --test: {failed}")
    names = (test,) if test else (failures[0].test, failures[0].family)
    return Clues(names, tuple(failures), kinds_of(failure.error for failure in failures), text)


def clues_of_issue(number: int, repository_name: str | None, test: str | None) -> Clues:
    """Read the clues in an issue. A public repository's needs no token."""
    from bot.config import Config
    from bot.local import checkout
    from bot.local.flaky_issues import read_issue
    from bot.local.repository import NotKnown, connect
    from bot.policy.claims import recorded_kinds
    from bot.runtime.settings import SettingsError, load_token_settings

    try:
        settings = load_token_settings(needs_token=False)
        name = repository_name or checkout.repository_name(settings.web_url)
        with connect(settings, name) as repository:
            if (issue := repository.issue(number)) is None:
                cure = "" if settings.token else " If the repository is private, set GITHUB_TOKEN."
                raise Mistake(f"{name} has no issue #{number}.{cure}")
            flaky = read_issue(issue, repository, Config())
            posts = [issue.body or "", *(comment.body or "" for comment in repository.comments(issue))]
    except (NotKnown, SettingsError) as error:
        raise Mistake(f"Cannot read issue #{number}. {error} Or name the test with --test.") from None
    own, claimed = flaky.issue.failure, (test,) if test else claimed_tests(flaky.issue.profile)
    shown = [failure for post in posts for failure in read_text(post.replace("```", "")).failures]
    failures = [failure for failure in [*([own] if own else []), *shown] if covers(claimed[:1], failure)]
    names = (test,) if test else tuple(dict.fromkeys([*(failure.test for failure in failures), *claimed]))
    if not names:
        raise Mistake(f"Issue #{number} names no test. Name one with --test.")
    return Clues(
        names,
        tuple(failures),
        frozenset(kind.name for kind in recorded_kinds(flaky.issue, flaky.hits)),
        "\n".join(posts),
    )
