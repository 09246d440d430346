"""Small, complete facts for tests of pure code."""

from datetime import UTC, datetime

from bot.facts import Issue, Job, Pull
from bot.failures import Failure, Reading
from bot.matching import Match
from bot.policy.case import Case, Home
from bot.policy.occurrences import occurrences_of

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
SHA = "9fceb02d0ae598e95dc970b74767f19372d61af8"
PULL = Pull(number=812, author="contributor", head_sha=SHA)


def failure(test="tests/test_upload.py::test_resumes_after_reset", error="ConnectionResetError: peer closed", **more):
    family = test.partition("[")[0]
    details = {"excerpt": f">       upload(chunks)\nE       {error}", "step_line": 214, "rerun": f"pytest {test}"}
    return Failure(test, family.rpartition("::")[2], family, "pytest", error=error, **details | more)


def job(number=1, pull=None, **more):
    place = (
        {"pull": pull.number, "pull_head": SHA, "author": pull.author} if pull else {"branch": "main", "trusted": True}
    )
    url = f"https://github.com/acme/widgets/actions/runs/41/job/{number}"
    details = {"name": "tests (linux)", "slot": "tests", "sha": SHA, "passed": False, "finished_at": NOON, "step": 4}
    return Job(key=f"a{number}", url=url, **details | place | more)


def home(number=17, basis="test", reason="the title names `test_resumes_after_reset`", **more):
    issue = Issue(number=number, title="", author="maintainer", **{"labels": ("Flaky",), "state_since": NOON} | more)
    return Home(issue, Match(number, basis, reason, ("maintainer",)))


def case(found=None, pull=None, on=None, **more):
    found, on = found or failure(), on or job(pull=pull)
    (occurrence,) = occurrences_of(on, Reading((found,)) if isinstance(found, Failure) else Reading(cause=found))
    return Case(job=on, occurrence=occurrence, pull=pull, **more)
