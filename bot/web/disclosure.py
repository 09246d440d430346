"""From facts to views. This is the one place that decides which text a visitor without the password may read."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from bot.config import CONFIG_PATH, SHARED_REPOSITORY, Config
from bot.messages.flake_commands import repeating, reproducing
from bot.messages.issues import state_in_words
from bot.model.issues import Issue, is_dry_run_issue, real_number
from bot.model.jobs import Job, Occurrence
from bot.model.repos import Activity, Repo
from bot.model.statuses import Status
from bot.store.failure_counts import FailureCount, FailureSearch
from bot.store.operations import Stuck
from bot.web import views

UNNAMED_ERROR = "An error whose text is not public"
UNNAMED_MISTAKE = "The owner's shared configuration file has a mistake. Its details need the password."
TEST_TITLE = "Flaky test: "
"""A title that starts so holds no error."""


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
    """One repository, for one visitor."""

    repo: Repo
    url: str
    config: Config
    signed_in: bool

    def may_quote(self, quotable: bool = True) -> bool:
        return self.signed_in or (quotable and self.config.issues.excerpts)

    def flake(
        self, flake: Status, issue: Issue | None, count: FailureCount | None, runs: int, daily: list[int]
    ) -> views.FlakeRow:
        """`count` is None if it has not failed in the period."""
        quote, state, counts = self.may_quote(flake.quotable), flake, flake.statistics
        onset = asdict(counts.began) if counts.began else {}
        commits = {name: onset.pop(name) for name in ("after", "by") if onset}
        onset = {name: count for name, count in onset.items() if not name.endswith("_at")}
        occurrences = sum(daily)
        return views.FlakeRow(
            id=flake.id,
            repository=self.repo.name,
            kind="test" if flake.failure else "error",
            test=flake.name if quote or flake.failure else UNNAMED_ERROR,
            error=flake.found.error if quote else None,
            issue=real_number(flake.issue),
            issue_state=("open" if issue.is_open else "closed") if issue and real_number(issue.number) else None,
            would_open_issue=is_dry_run_issue(flake.issue),
            occurrences=occurrences,
            pull_requests=count.pulls if count else 0,
            runs=max(runs, occurrences),
            rate=occurrences / max(runs, occurrences, 1),
            first_seen=moment((count or flake).first_seen),
            last_seen=moment((count or flake).last_seen),
            daily=daily,
            state=flake.state,
            evidence=state_in_words(state, self.url),
            owners=flake.owners,
            passes_since=counts.passes_since,
            seen_passes_since=counts.seen_passes_since,
            flake_rate={"failures": state.failures, "runs": state.runs} if state.is_flaky and state.failures else None,
            by_job=[views.JobRateView(name=job.name, failures=job.failures, runs=job.runs) for job in counts.by_job],
            only_on=counts.only_on,
            began=commits or None,
            began_counts=onset or None,
            fails_with=[
                views.CoFailureView(
                    id=each.fingerprint, test=each.name, issue=real_number(each.issue), times=each.times
                )
                for each in counts.fails_with
            ],
            cost={"pull_requests": counts.pulls, "reruns": counts.reruns, "minutes": counts.minutes},
            reproduce=str(flake.failure.selection) if quote and flake.failure and flake.failure.selection else None,
            repeat=repeating(flake) if quote else None,
            find_cause=reproducing(flake) if quote else None,
        )

    def issue_title(self, issue: Issue, flake: Status) -> str | None:
        """A real issue's title is as public as its repository. One that was never opened may be an error."""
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
        """Its text was written for the repository's readers, but perhaps before excerpts were switched off."""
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
        """A mistake quotes its file, and the owner's shared one may lie in a private repository."""
        if self.signed_in or shared_is_public:
            return list(self.repo.config_problems)
        shared = f"{SHARED_REPOSITORY}/{CONFIG_PATH}"
        shown = [
            UNNAMED_MISTAKE if problem.partition("/")[2].startswith(shared) else problem
            for problem in self.repo.config_problems
        ]
        return list(dict.fromkeys(shown))

    def _note(self, occurrence: Occurrence, job: Job) -> str | None:
        """The reason for a match can tell what the error was. The reasons for leaving a failure are fixed words."""
        return occurrence.note if self.may_quote(job.quotable) or not occurrence.counted else None


def search_in(repositories: Iterable[Disclosure], text: str, signed_in: bool) -> FailureSearch | None:
    """A search reads only what its visitor may, or its results would spell out the rest."""
    if not text:
        return None
    return FailureSearch(text, [each.repo.id for each in repositories if each.may_quote()], signed_in)
