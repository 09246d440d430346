"""Small, complete facts for tests of pure code."""

from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha1

from bot.config import Config
from bot.failures import Cause, Failure, Selection
from bot.history.grouping import by_kind
from bot.history.job_history import JobHistory, KnownJob
from bot.history.timeline import FailedJob, Timeline, jobs_running
from bot.matching import Match
from bot.model.fingerprints import fingerprint_of
from bot.model.issues import Issue
from bot.model.jobs import Job
from bot.model.pulls import Pull
from bot.model.repos import Repo
from bot.model.statuses import FailedTest
from bot.model.times import HOUR
from bot.policy.attempts import occurrence_of
from bot.policy.cases import Case
from bot.policy.matches import MatchedIssue
from bot.policy.statuses import StatusFacts, findings_of, status_of
from bot.store.run_counts import count_of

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
    on, found = on or job(pull=pull), found or failure()
    timeline = Timeline(found=found, failures=[FailedJob(on)])
    return Case(job=on, occurrence=occurrence_of(on, found), pull=pull, **{"timeline": timeline} | more)


# For each letter: whether the job passed, whether it ran all tests, and what its log says of the test.
OUTCOMES = {
    ".": (True, True, ""),
    "v": (True, True, "passed"),
    "s": (True, True, "skipped"),
    "a": (True, True, "absent"),
    "p": (False, False, "passed"),
    "-": (False, False, ""),
    "r": (True, True, ""),
    "g": (True, True, ""),
    "x": (False, True, ""),
    "o": (False, True, ""),
}


class Results:
    """One test's results, an hour apart, with a letter for each job attempt.

    The job is green in `.` (its log names no test), `v` (the test is seen to pass), `s` (skipped), `a` (absent from a
    full list), `r` (it passed on the runner's retry) and `g` (it failed). The job is red in `x` (it failed), `o` (it
    failed with `other`), `p` (it is seen to pass, and the job then crashed) and `-` (the job ended before the test).
    """

    def __init__(self, found=None, issue=None, other=None, config=None):
        self.found, self.issue, self.config = found or failure(), issue, config or Config()
        self.other = other or replace(self.found, error="NameError: name 'chunk' is not defined")
        self.jobs, self.failed, self.pulls, self.commits = [], [], {}, []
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

    def pull(self, by_job="x", by=None, files=None, docs_only=False, flagged_by=None, behind=None, **details):
        """A new pull request, by a new author unless one is given. With `behind`, its run in the merge queue."""
        number = 801 + len(self.pulls)
        sha, files = sha_of(number), files or (f"src/part_{number}.py",)
        fields = {"files": files, "commits": (sha,), "head_label": f"acme:topic-{number}"} | details
        pull = self.pulls[number] = Pull(number=number, author=by or f"author-{number}", head_sha=sha, **fields)
        more = {"sha": sha_of(-number), "pull_head": sha, "queued_behind": behind} if behind else {"sha": sha}
        return self._run(by_job, pull, flagged_by, docs_only=docs_only, **more)

    def push(self, outcomes):
        """A further commit of the latest pull request for each outcome."""
        for outcome in outcomes:
            self._run(outcome, self.pulls[max(self.pulls)], sha=sha_of(f"push {len(self.jobs)}"))
        return self

    def wait(self, hours):
        self.now += hours * HOUR
        return self

    def _run(self, by_job, pull, flagged_by=None, **details):
        started_at, run = self.wait(1).now, len(self.jobs) + 1
        for name, outcomes in ({"tests": by_job} if isinstance(by_job, str) else by_job).items():
            for attempt, outcome in enumerate(outcomes, 1):
                times = {"started_at": started_at, "finished_at": started_at + 300 * attempt, "seconds": 240.0}
                flags = dict(zip(("passed", "ran_all_tests", "roster"), OUTCOMES[outcome], strict=True))
                number = len(self.jobs) + 1
                self.jobs.append(
                    job(number, pull, name, sequence=number, attempt=attempt, run=run, **times | flags | details)
                )
                if outcome in "xrgo":
                    found = replace(self.found, outcome="flaky") if outcome == "r" else self.found
                    occurrence = occurrence_of(self.jobs[-1], self.other if outcome == "o" else found)
                    self.failed.append((replace(occurrence, flagged_by=flagged_by), self.jobs[-1]))
        return self

    @property
    def facts(self):
        """What the store would load for each kind of error."""
        by_job = {
            name: [attempt for attempt in self.jobs if attempt.identity == name]
            for name in {j.identity for j in self.jobs}
        }
        known = {
            name: KnownJob(name, [attempt.roster for attempt in jobs if attempt.roster])
            for name, jobs in by_job.items()
        }
        shared = {
            "nearby": self.jobs,
            "histories": {name: JobHistory(list(map(count_of, jobs)), jobs) for name, jobs in by_job.items()},
            "runs_in": jobs_running((job for _, job in self.failed), known, str),
            "jobs": known,
            "sighting_in": str,
            "pulls": self.pulls,
            "merged_commits": self.commits,
            "latest_at": self.jobs[-1].finished_at,
        }
        test = FailedTest(fingerprint=(fingerprint := fingerprint_of(self.found)), unscoped_fingerprint=fingerprint)
        groups, facts = by_kind(self.failed), []
        for group in groups:
            others = [failed for other in groups if other is not group for failed in other.failed_jobs]
            found = group.occurrences[-1][0].found
            timeline = Timeline(
                found=found, kind=group.kind, failures=group.failed_jobs, other_failures=others, **shared
            )
            facts.append(StatusFacts(test, group, timeline, self.config, "main"))
        return facts

    def _status_of(self, facts):
        return status_of(facts, findings_of(facts, self.issue, ()), self.issue and self.issue.issue, ())

    @property
    def statuses(self):
        """The most pressing first."""
        return sorted(map(self._status_of, self.facts), key=lambda status: status.urgency)

    @property
    def status(self):
        return self.statuses[0]

    @property
    def state(self):
        return self.status.state

    @property
    def signs(self):
        return [evidence.sign for evidence in self.status.evidence]

    def case(self, pull=None):
        """The latest failure, or that pull request's, with all that is known by now."""
        failed = next(pair for pair in reversed(self.failed) if pull in (None, pair[1].pull))
        facts = next(facts for facts in self.facts if failed in facts.group.occurrences)
        known = {"timeline": facts.timeline, "status": self._status_of(facts), "matched": self.issue}
        return Case(job=failed[1], occurrence=failed[0], pull=self.pulls.get(failed[1].pull), **known)
