"""From facts to views. This is the one place that decides which text a visitor without the password may read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.config import CONFIG_PATH, SHARED_REPOSITORY, Config
from bot.messages.flake_commands import repeating, reproducing
from bot.messages.issues import state_in_words
from bot.model.issues import Issue, is_dry_run_issue, real_number
from bot.model.jobs import Job, Occurrence
from bot.model.repos import Activity, Repo
from bot.model.statuses import Status
from bot.store.failure_counts import FailureSearch, FlakeSummary
from bot.store.operations import Stuck
from bot.store.search import Word
from bot.web import views
from bot.web.fixes import fix_of, passes_still_needed

UNNAMED_ERROR = "An error whose text is not public"
UNNAMED_MISTAKE = "The owner's shared configuration file has a mistake. Its details need the password."
TEST_TITLE = "Flaky test: "
"""A title that starts so holds no error."""
_ONSET_COUNTS = ("failures_before", "runs_before", "failures_since", "runs_since")


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(int(at), UTC)


def stuck_view(work: Stuck, signed_in: bool) -> views.StuckView:
    return views.StuckView(id=work.id, kind=work.kind, at=moment(work.at), error=work.error if signed_in else None)


def job_view(job: Job, step_line: int | None = None) -> views.JobView:
    is_web_address = job.url.lower().startswith(("http://", "https://"))
    return views.JobView(
        name=job.name,
        url=job.link(step_line) if is_web_address else None,
        commit=job.sha,
        pull=job.pull,
        branch=job.branch,
        finished_at=moment(job.finished_at),
    )


@dataclass(frozen=True, slots=True)
class Disclosure:
    """Makes the views of one repository for one visitor."""

    repo: Repo
    url: str
    config: Config
    signed_in: bool

    def may_quote(self, quotable: bool = True) -> bool:
        return self.signed_in or (quotable and self.config.issues.excerpts)

    def flake(
        self, flake: Status, summary: FlakeSummary, other_issues: Iterable[Issue], runs: int, daily: list[int]
    ) -> views.FlakeRow:
        """A flake's row. `runs` and `daily` are of the period."""
        quote, counts, occurrences = self.may_quote(flake.quotable), flake.statistics, sum(daily)
        onset, issue = counts.began, real_number(flake.issue)
        closing = summary.closing if issue else None
        return views.FlakeRow(
            id=flake.id,
            repository=self.repo.name,
            kind="test" if flake.failure else "error",
            test=flake.name if quote or flake.failure else UNNAMED_ERROR,
            error=flake.found.error if quote else None,
            issue=issue,
            issue_state=("closed" if closing else "open") if issue else None,
            would_open_issue=is_dry_run_issue(flake.issue),
            other_issues=[
                views.IssueView(
                    issue=other.number, issue_state="open" if other.is_open else "closed", title=other.title
                )
                for other in other_issues
            ],
            closed_at=moment(closing.at) if closing else None,
            came_back_at=moment(flake.came_back_at) if flake.came_back_at else None,
            fix=fix_of(summary),
            occurrences=occurrences,
            pull_requests=summary.pulls,
            runs=max(runs, occurrences),
            rate=occurrences / max(runs, occurrences, 1),
            first_seen=moment(summary.first_in_period or flake.first_seen),
            last_seen=moment(summary.last_in_period or flake.last_seen),
            daily=daily,
            state=flake.state,
            evidence=state_in_words(flake, self.url),
            owners=flake.owners,
            passes_since=counts.passes_since,
            seen_passes_since=counts.seen_passes_since,
            passes_still_needed=passes_still_needed(flake),
            is_skipped=counts.is_skipped,
            flake_rate={"failures": flake.failures, "runs": flake.runs} if flake.is_flaky and flake.failures else None,
            by_job=[views.JobRateView(name=job.name, failures=job.failures, runs=job.runs) for job in counts.by_job],
            only_on=counts.only_on,
            began={"after": onset.after, "by": onset.by} if onset else None,
            began_dates={"after": moment(onset.after_at), "by": moment(onset.by_at)} if onset else None,
            began_counts={name: getattr(onset, name) for name in _ONSET_COUNTS} if onset else None,
            fails_with=[
                views.CoFailureView(
                    id=other.fingerprint, test=other.name, issue=real_number(other.issue), times=other.times
                )
                for other in counts.fails_with
            ],
            cost={"pull_requests": counts.pulls, "reruns": counts.reruns, "minutes": counts.minutes},
            reproduce=str(flake.failure.selection) if quote and flake.failure and flake.failure.selection else None,
            repeat=repeating(flake) if quote else None,
            find_cause=reproducing(flake) if quote else None,
        )

    def other_row(self, status: Status) -> views.OtherRowView:
        error = status.found.error if self.may_quote(status.quotable) else None
        return views.OtherRowView(id=status.id, state=status.state, issue=real_number(status.issue), error=error)

    def issue_title(self, issue: Issue, flake: Status) -> str | None:
        """The title, if it may be shown. A real one is as public as its repository, but a dry run's may be an error."""
        may_be_an_error = is_dry_run_issue(issue.number) and not issue.failure
        return None if may_be_an_error and not self.may_quote(flake.quotable) else issue.title

    def unmatched(self, occurrence: Occurrence, job: Job, occurrences: int) -> views.UnmatchedView:
        return views.UnmatchedView(
            id=occurrence.fingerprint,
            test=str(occurrence.failure.id) if occurrence.failure else None,
            error=occurrence.found.error if self.may_quote(job.quotable) else None,
            why=self._note(occurrence, job),
            occurrences=occurrences,
            job=job_view(job, occurrence.found.step_line),
        )

    def hit(self, occurrence: Occurrence, job: Job) -> views.HitView:
        return views.HitView(
            job=job_view(job, occurrence.found.step_line),
            test=occurrence.failure.test if occurrence.failure else None,
            error=occurrence.found.error if self.may_quote(job.quotable) else None,
            seed=self.seed(occurrence, job),
            verdict=occurrence.verdict,
            retried=occurrence.passed_on_retry,
            why=self._note(occurrence, job),
        )

    def seed(self, occurrence: Occurrence, job: Job) -> str | None:
        return occurrence.failure.seed if occurrence.failure and self.may_quote(job.quotable) else None

    def error(self, occurrence: Occurrence, job: Job, occurrences: int) -> views.ErrorView:
        found, quote = occurrence.found, self.may_quote(job.quotable)
        return views.ErrorView(
            text=found.error if quote else None,
            excerpt=found.excerpt if quote else None,
            occurrences=occurrences,
            job=job_view(job, found.step_line),
        )

    def problem(self, job: Job) -> str | None:
        return job.problem if self.signed_in or job.quotable else None

    def activity(self, entry: Activity, flakes: Mapping[int | str, str]) -> views.ActivityView:
        """One line of activity. Its text may be from before excerpts were switched off, so it can be withheld too."""
        quote = self.may_quote()
        why_is_a_title = entry.action == "open" and entry.outcome != "refused"
        return views.ActivityView(
            at=moment(entry.at),
            action=entry.action,
            outcome=entry.outcome,
            thread=real_number(entry.thread),
            would_open_issue=is_dry_run_issue(entry.thread),
            flake=flakes.get(entry.thread or entry.why),
            why=entry.why if quote or not why_is_a_title or entry.why.startswith(TEST_TITLE) else None,
            text=entry.text if quote or not entry.text else None,
        )

    def configuration_errors(self, shared_is_public: bool) -> list[str]:
        """The mistakes in the configuration. Each quotes its file, and the owner's shared file may be private."""
        if self.signed_in or shared_is_public:
            return list(self.repo.config_problems)
        shared = f"{SHARED_REPOSITORY}/{CONFIG_PATH}"
        shown = [
            UNNAMED_MISTAKE if problem.partition("/")[2].startswith(shared) else problem
            for problem in self.repo.config_problems
        ]
        return list(dict.fromkeys(shown))

    def _note(self, occurrence: Occurrence, job: Job) -> str | None:
        """Why a failure went where it went. The reason for a match may reveal the error, so it can be withheld."""
        return occurrence.note if self.may_quote(job.quotable) or not occurrence.counted else None


def search_in(repositories: Sequence[Disclosure], words: Sequence[Word], signed_in: bool) -> FailureSearch | None:
    """The search for these words. It reads only what its visitor may, or its results would spell out the rest."""

    def is_named(name: str, word: Word) -> bool:
        # Within acme/cache-server alone, "cache" has to find the tests of the cache, and not all tests.
        return word.is_in(name) if len(repositories) > 1 else any(map(word.is_all_of, (name, *name.split("/"))))

    if not words:
        return None
    errors_in = [shown.repo.id for shown in repositories if shown.may_quote()]
    named = {word: [shown.repo.id for shown in repositories if is_named(shown.repo.name, word)] for word in words}
    return FailureSearch(words, errors_in, signed_in, named)
