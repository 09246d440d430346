"""Small, complete facts for tests of pure code."""

from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha1

from bot.config import Config
from bot.failures import Cause, Failure, Selection
from bot.failures.error_signatures import error_kind
from bot.matching import Match
from bot.model.fingerprints import fingerprint_of
from bot.model.flakes import Flake
from bot.model.issues import Issue
from bot.model.jobs import Job
from bot.model.pulls import Pull
from bot.model.repos import Repo
from bot.model.times import HOUR
from bot.policy.attempts import occurrence_of
from bot.policy.cases import Case
from bot.policy.claims import called_flaky
from bot.policy.flakes import assessed
from bot.policy.history import FailedJob, History, JobRuns
from bot.policy.matches import MatchedIssue
from bot.policy.state import assess

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
SHA = "9fceb02d0ae598e95dc970b74767f19372d61af8"
PULL = Pull(number=812, author="contributor", head_sha=SHA)
REPO = Repo(id=1, installation=1, name="acme/widgets")
REPO_URL = "https://github.com/acme/widgets"
NO_NETWORK = Cause("curl: (6) Could not resolve host: mirror.example.org")
BUILD_ERROR = Cause("src/cart.c:12:5: error: implicit declaration of function 'total_of'")


def sha_of(number):
    """Of the commit, or the pull request, with this number."""
    return sha1(str(number).encode()).hexdigest()


def failure(test="tests/test_upload.py::test_resumes_after_reset", error="ConnectionResetError: peer closed", **more):
    family = test.partition("[")[0]
    details = {"excerpt": f">       upload(chunks)\nE       {error}", "step_line": 214}
    details["selection"] = Selection(("pytest", test))
    details["file"] = test.partition("::")[0]
    return Failure(test, family.rpartition("::")[2], family, "pytest", error=error, **details | more)


def job(number=1, pull=None, name="tests (linux)", **more):
    place = {"branch": "main", "trusted": True}
    if pull:
        place = {"pull": pull.number, "pull_head": more.get("sha", SHA), "author": pull.author}
    details = {"identity": name, "series": name, "sha": SHA, "passed": False, "finished_at": NOON, "step": 4, "run": 41}
    return Job(key=f"a{number}", name=name, url=f"{REPO_URL}/actions/runs/41/job/{number}", **details | place | more)


def matched(number=17, basis="test", reason="the title names `test_resumes_after_reset`", by="maintainer", **more):
    issue = Issue(number=number, title="", author=by, **{"labels": ("Flaky",), "state_since": NOON} | more)
    return MatchedIssue(issue, Match(number, basis, reason, (by,)))


def case(found=None, pull=None, on=None, **more):
    on = on or job(pull=pull)
    return Case(job=on, occurrence=occurrence_of(on, found or failure()), pull=pull, **more)


class Results:
    """One test's results, an hour apart. In outcomes, `.` passes, `x` fails, `r` passes on the runner's retry,
    `o` fails with another kind of error, and `-` is a job that ended before it got to the test.
    """

    def __init__(self, found=None, issue=None):
        self.found, self.issue = found or failure(), issue
        self.jobs, self.failures, self.pulls, self.commits = [], [], {}, []
        self.now = NOON

    def main(self, outcomes, job="tests", **details):
        """A commit for each outcome."""
        for outcome in outcomes:
            self.commit({job: outcome}, **details)
        return self

    def commit(self, by_job, branch="main", **details):
        """One commit, and for each job the outcomes of its attempts."""
        self.commits.append(sha := sha_of(len(self.commits) + 1))
        return self._run(by_job, None, sha=sha, branch=branch, position=len(self.commits), **details)

    def pull(self, by_job="x", by=None, files=None, docs_only=False, flagged_by=None, queued=False, **details):
        """A new pull request, by a new author unless one is given."""
        number = 801 + len(self.pulls)
        sha, files = sha_of(number), files or (f"src/part_{number}.py",)
        fields = {"files": files, "commits": (sha,), "head_label": f"acme:topic-{number}"} | details
        pull = self.pulls[number] = Pull(number=number, author=by or f"author-{number}", head_sha=sha, **fields)
        by_job = {"tests": by_job} if isinstance(by_job, str) else by_job
        more = {"sha": "e" * 40, "pull_head": sha} if queued else {"sha": sha}
        return self._run(by_job, pull, flagged_by, docs_only=docs_only, **more)

    def wait(self, hours):
        self.now += hours * HOUR
        return self

    def _run(self, by_job, pull, flagged_by=None, **details):
        started_at, run = self.wait(1).now, len(self.jobs) + 1
        for name, outcomes in by_job.items():
            for attempt, outcome in enumerate(outcomes, 1):
                times = {"started_at": started_at, "finished_at": started_at + 300 * attempt, "seconds": 240.0}
                flags = {"passed": outcome in ".r", "ran_all_tests": outcome != "-", "attempt": attempt, "run": run}
                number = len(self.jobs) + 1
                self.jobs.append(job(number, pull, name, sequence=number, **times | flags | details))
                if outcome in "xro":
                    kind = "NameError" if outcome == "o" else error_kind(self.found.error)
                    self.failures.append(FailedJob(self.jobs[-1], kind, outcome == "r", flagged_by))
        return self

    @property
    def history(self):
        first, last = (self.failures[n].job.sequence for n in (0, -1))
        runs = {}
        for name in {each.identity for each in self.jobs}:
            ran = [each for each in self.jobs if each.identity == name and each.ran_all_tests]
            later = [each for each in ran if each.sequence > last]
            since_first = sum(each.sequence >= first for each in ran)
            runs[name] = JobRuns(name, len(ran), 0.0, since_first, len(later), sum(each.trusted for each in later))
        facts = {"failures": self.failures, "jobs": self.jobs, "runs": runs, "pulls": self.pulls}
        return History(found=self.found, latest_at=self.jobs[-1].finished_at, **facts)

    @property
    def assessments(self):
        word = called_flaky(self.issue, (), Config())
        return assess(self.history, {each.kind: word for each in self.failures} if word else {})

    @property
    def state(self):
        return self.assessments[0].state

    @property
    def signs(self):
        return [each.sign for each in self.assessments[0].evidence]

    @property
    def flake(self):
        found = {"failure": self.found} if isinstance(self.found, Failure) else {"cause": self.found}
        blank = Flake(
            fingerprint=(fingerprint := fingerprint_of(self.found)), unscoped_fingerprint=fingerprint, **found
        )
        return assessed(blank, self.history, self.assessments, self.issue and self.issue.issue, (), REPO)

    def case(self, pull=None):
        """The latest failure, or that pull request's, with all that is known by now."""
        failed = next(each for each in reversed(self.failures) if pull in (None, each.job.pull))
        on, found = failed.job, self.found
        if failed.kind == "NameError":
            found = replace(found, error="NameError: name 'chunk' is not defined")
        return case(
            found,
            self.pulls.get(on.pull),
            on,
            flake=self.flake,
            matched=self.issue,
            on_commit=[each for each in self.jobs if each.sha == on.sha],
            failed_alike={each.job.key: each.kind for each in self.failures if each.job.sha == on.sha},
        )
