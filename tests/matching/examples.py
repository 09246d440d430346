"""Failures in each runner's spelling, and matching through the index keys."""

import re

from bot.failures import Failure
from bot.matching import Candidate, Remark, Thread, best_match, lookup_keys, read_thread

RESET = "ConnectionResetError: [Errno 104] Connection reset by peer"


def failure(test, name=None, family=None, **fields):
    family = family or test.partition("[")[0]
    return Failure(test, name or re.split(r"[.:#/]", family)[-1], family, "any", **fields)


def go(test, **fields):
    return failure(test, family=test.partition("/")[0], **fields)


def described(*titles, file=None, **fields):
    test = " › ".join([file, *titles] if file else titles)
    return Failure(test, titles[-1], test, "any", file=file, **fields)


def rspec(location, description, **fields):
    file = location.partition(":")[0]
    return Failure(f"./{location} # {description}", description, description, "rspec", file=file, **fields)


def fenced(text):
    return f"```\n{text}\n```"


def thread(title, body="", *remarks, labels=(), author="reporter"):
    remarks = tuple(Remark(remark, "maintainer") if isinstance(remark, str) else remark for remark in remarks)
    return Thread(title, body, author, tuple(labels), remarks)


def candidates(*threads, closed=()):
    return [Candidate(number, number not in closed, read_thread(one)) for number, one in enumerate(threads, start=1)]


def fetched(subject, issues):
    return [issue for issue in issues if lookup_keys(subject).intersection(issue.profile.keys)]


def match_among(subject, issues):
    """The best match among these issues, after checking that fetching by the index keys gives the same answer."""
    found = best_match(subject, fetched(subject, issues))
    assert found == best_match(subject, issues)
    return found


def match(subject, *threads, closed=()):
    return match_among(subject, candidates(*threads, closed=closed))


def issue_of(subject, *threads, closed=()):
    found = match(subject, *threads, closed=closed)
    return found and found.issue


def pytest_run(*tests, error=RESET):
    lines = ["=" * 20 + " FAILURES " + "=" * 20]
    for test in tests:
        path, _, name = test.partition("::")
        lines += [f"{'_' * 10} {name.replace('::', '.')} {'_' * 10}", "", ">       send()", f"E       {error}", ""]
        lines.append(f"{path}:9: {error.partition(':')[0]}")
    lines += ["=" * 20 + " short test summary info " + "=" * 20, *(f"FAILED {test} - {error}" for test in tests)]
    return "\n".join([*lines, f"{'=' * 20} {len(tests)} failed in 1.20s {'=' * 20}", ""])
