"""The repository's latest workflow runs, listed once for all that a run of the bot wants to know of them."""

from bot.github import payloads
from bot.github.api import PAGE, RepoApi, unless_gone
from bot.ingest.index import OVERLAP_SECONDS
from bot.model.times import DAY

# GitHub runs these from the default branch's workflow file. A pull request's run uses the file that it brings.
TRIGGERS = ("workflow_run", "status", "check_run", "issues", "issue_comment", "schedule", "workflow_dispatch")
TIMED = ("schedule", "workflow_dispatch")
MOST_PAGES = 30
MADE_UP_FOR = 3 * DAY
"""How far back a run without a state looks for failures and commands that still wait."""


class LatestRuns:
    def __init__(self, api: RepoApi, repository: payloads.Repository, own_workflow: str) -> None:
        self._api, self._repository, self._own_workflow = api, repository, own_workflow
        self._listing = api.latest_runs()
        self._listed: list[payloads.WorkflowRun] = []
        self._fetched: dict[int, payloads.WorkflowRun | None] = {}

    async def back_to(self, moment: float) -> list[payloads.WorkflowRun]:
        """All runs that were created since then, and the older ones that their last page holds."""
        while len(self._listed) < MOST_PAGES * PAGE:
            is_page_over = bool(self._listed) and len(self._listed) % PAGE == 0
            if is_page_over and self._listed[-1].created_at.timestamp() < moment:
                break
            try:
                self._listed.append(await anext(self._listing))
            except StopAsyncIteration:
                break
            except BaseException:
                # A listing that has failed yields nothing more, which must not pass for its end.
                self._listing, self._listed = self._api.latest_runs(), []
                raise
        return list({run.id: run for run in self._listed}.values())

    async def get(self, id: int) -> payloads.WorkflowRun | None:
        """The run with this id. GitHub is asked only for one that is not listed."""
        if run := next((run for run in self._listed if run.id == id), None):
            return run
        if id not in self._fetched:
            self._fetched[id] = await unless_gone(self._api.run(id))
        return self._fetched[id]

    async def has_branch_moved(self, since_run: int) -> bool:
        """Whether the default branch may have changed since that run of the bot's. Each run names the branch's head."""
        earlier, newest = await self.get(since_run), next(filter(self.is_own, self._listed), None)
        return earlier is None or newest is None or newest is earlier or newest.head_sha != earlier.head_sha

    def is_of_own_file(self, run: payloads.WorkflowRun) -> bool:
        return run.path.partition("@")[0] == self._own_workflow

    def is_own(self, run: payloads.WorkflowRun) -> bool:
        """Whether the default branch's copy of the bot's workflow made this run. A fork can have such a file too."""
        is_here = run.head_repository is not None and run.head_repository.id == self._repository.id
        return self.is_of_own_file(run) and run.event in TRIGGERS and is_here

    async def duty_began(self, now: float) -> float:
        """For a run without a state: from when failures are reported and commands obeyed.

        That is now if the workflow is new. If it has run before, its state was lost, perhaps with work still to do.
        """
        earlier = [run for run in await self.back_to(now - MADE_UP_FOR) if self.is_own(run)]
        # An event is a little older than the run that it starts.
        starts = [
            run.created_at.timestamp() - (0 if run.event in TIMED else OVERLAP_SECONDS)
            for run in earlier
            if run.status == "completed"
        ]
        return max(min(starts, default=now), now - MADE_UP_FOR)

    async def aclose(self) -> None:
        await self._listing.aclose()
