"""The calls on one repository. Text from users goes into URLs only through template variables."""

import base64
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeVar

from bot.github import payloads
from bot.github.auth import Access
from bot.github.client import Redirected, shaped
from bot.model.times import timestamp
from bot.runtime.errors import Refused, Unavailable

T = TypeVar("T")

PAGE = 100
# A large run's jobs answer 502 every time when 100 are asked for.
JOBS_PAGE = 50
LONGEST_PHRASE = 200
PREFIX = "/repos/{+repo}"
DUPLICATE_QUERY = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { duplicateOf { number repository { databaseId } } } }
}"""


async def unless_gone(call: Awaitable[T]) -> T | None:
    try:
        return await call
    except Refused as refusal:
        if refusal.is_gone:
            return None
        raise


async def repository_named(access: Access, name: str) -> payloads.Repository:
    try:
        return shaped(await access.client.getitem(PREFIX, {"repo": name}), payloads.Repository)
    except Redirected as redirect:
        return shaped(await access.client.getitem(redirect.location), payloads.Repository)


async def token_owner(access: Access) -> str | None:
    """The login of the token's user. None for a workflow's or an App's token, which belongs to no user."""
    try:
        return shaped(await access.client.getitem("/user"), payloads.User).login
    except Refused as refusal:
        if refusal.status == 403:
            return None
        raise


class RepoApi:
    def __init__(
        self, access: Access, name: str, id: int, on_renamed: Callable[[payloads.Repository], Awaitable[None]]
    ) -> None:
        self._access = access
        self.name = name
        self._id = id
        self._on_renamed = on_renamed

    async def describe(self) -> payloads.Repository:
        answer = await self._access.caching_client.getitem("/repositories/{id}", {"id": self._id})
        return shaped(answer, payloads.Repository)

    async def file(self, path: str, ref: str | None = None, repository: str | None = None) -> bytes | None:
        """The file on the default branch, or at `ref`; None if there is none."""
        other = {"repo": repository} if repository else {}
        answer = await unless_gone(
            self._get(object, "/contents/{+file}{?ref}", cache=True, file=path, ref=ref, **other)
        )
        if not isinstance(answer, dict) or answer.get("encoding") != "base64":
            return None
        return base64.b64decode(answer["content"])

    async def role(self, login: str) -> str:
        """A person's role in the repository: `admin`, `maintain`, `write`, `triage`, `read` or `none`."""
        answer = await unless_gone(self._get(dict[str, Any], "/collaborators/{login}/permission", login=login)) or {}
        # Triage, and custom roles built on it, show as `read` in `permission`.
        rights = (answer.get("user") or {}).get("permissions", {})
        can_triage = answer.get("role_name") == "triage" or rights.get("triage")
        permission: str = answer.get("permission", "none")
        return "triage" if can_triage and permission == "read" else permission

    # Commits and pull requests

    async def commit(self, sha: str) -> payloads.Commit:
        return await self._get(payloads.Commit, "/commits/{sha}?per_page=1", sha=sha)

    def commits(self, since: float) -> AsyncGenerator[payloads.Commit, None]:
        """The default branch's commits since this time, newest first."""
        return self._paginate(payloads.Commit, "/commits{?since,per_page}", since=timestamp(since))

    async def compare(self, branch: str, sha: str, commits: int = PAGE) -> payloads.Comparison | None:
        path = "/compare/{+branch}...{sha}{?per_page}"
        return await _unless_too_heavy(self._get(payloads.Comparison, path, branch=branch, sha=sha, per_page=commits))

    async def contains(self, branch: str, sha: str) -> bool:
        comparison = await self.compare(branch, sha, commits=1)
        return comparison is not None and comparison.status in ("identical", "behind")

    async def paths(self, ref: str) -> list[str]:
        """The files at this ref. GitHub lists 100,000 at most."""
        tree = await _unless_too_heavy(self._get(payloads.Tree, "/git/trees/{ref}?recursive=1", ref=ref))
        return [entry.path for entry in tree.tree if entry.type == "blob"] if tree else []

    async def pull(self, number: int) -> payloads.Pull:
        return await self._get(payloads.Pull, "/pulls/{number}", number=number)

    def pulls(self, state: str, head: str | None = None) -> AsyncGenerator[payloads.Pull, None]:
        """The pull requests in this state, the most recently updated first."""
        path = "/pulls?sort=updated&direction=desc{&state,head,per_page}"
        return self._paginate(payloads.Pull, path, state=state, head=head)

    async def changed_files(self, number: int) -> list[payloads.ChangedFile] | None:
        listing = self._paginate(payloads.ChangedFile, "/pulls/{number}/files{?per_page}", number=number)
        return await _unless_too_heavy(_listed(listing))

    # Issues, comments and labels

    async def issue(self, number: int) -> payloads.Issue:
        return await self._get(payloads.Issue, "/issues/{number}", number=number)

    async def duplicate_of(self, number: int) -> int | None:
        """The issue of which this one was closed as a duplicate, or None.

        Closing as a duplicate leaves no comment, and only GraphQL names the original. Older servers do not.
        """
        client, (owner, name) = self._access.client, self.name.split("/")
        request = {"query": DUPLICATE_QUERY, "variables": {"owner": owner, "name": name, "number": number}}
        try:
            answer = await client.post(f"{client.base_url.removesuffix('/v3')}/graphql", data=request)
            original = answer["data"]["repository"]["issue"]["duplicateOf"]
            return int(original["number"]) if original["repository"]["databaseId"] == self._id else None
        except (Refused, KeyError, TypeError):
            return None

    def issues_since(
        self, since: float, cache: bool = False, state: str = "all"
    ) -> AsyncGenerator[payloads.Issue, None]:
        path = "/issues?sort=updated&direction=asc{&state,since,per_page}"
        return self._paginate(payloads.Issue, path, cache=cache, state=state, since=timestamp(since) if since else None)

    def closed_issues(self, label: str) -> AsyncGenerator[payloads.Issue, None]:
        """The closed issues with this label, the most recently updated first."""
        return self._paginate(payloads.Issue, "/issues?state=closed&sort=updated{&labels,per_page}", labels=label)

    async def search_issues(self, phrase: str, limit: int) -> list[payloads.Issue]:
        """The issues whose title, body or comments hold this phrase, the best first. The search lags behind writes."""
        words = " ".join(re.sub(r'["\\]', " ", phrase).split())[:LONGEST_PHRASE]
        variables: dict[str, Any] = {"q": f'repo:{self.name} is:issue "{words}"', "per_page": limit}
        try:
            answer = await self._access.client.getitem("/search/issues{?q,per_page}", variables)
        except Refused as refusal:
            if refusal.status != 422:  # the phrase cannot be searched for
                raise
            return []
        if answer.get("incomplete_results"):
            raise Unavailable("GitHub's search ran out of time")
        return shaped(answer.get("items"), list[payloads.Issue])

    async def issue_events(self, number: int) -> list[payloads.IssueEvent]:
        return await _listed(self._paginate(payloads.IssueEvent, "/issues/{number}/events{?per_page}", number=number))

    async def create_issue(
        self, title: str, body: str, labels: Sequence[str], assignees: Sequence[str]
    ) -> payloads.Issue:
        fields = {"title": title, "body": body, "labels": labels, "assignees": assignees}
        return await self._send(payloads.Issue, "post", "/issues", fields)

    async def edit_issue(self, number: int, **fields: object) -> payloads.Issue:
        return await self._send(payloads.Issue, "patch", "/issues/{number}", fields, number=number)

    async def is_assignable(self, login: str) -> bool:
        try:
            await self._get(object, "/assignees/{login}", login=login)
        except Refused:
            return False
        return True

    def comments_since(self, since: float, cache: bool = False) -> AsyncGenerator[payloads.Comment, None]:
        path = "/issues/comments?sort=updated&direction=asc{&since,per_page}"
        return self._paginate(payloads.Comment, path, cache=cache, since=timestamp(since) if since else None)

    async def comments_on(self, number: int, since: float) -> list[payloads.Comment]:
        path = "/issues/{number}/comments{?since,per_page}"
        return await _listed(
            self._paginate(payloads.Comment, path, number=number, since=timestamp(since) if since else None)
        )

    async def create_comment(self, number: int, body: str) -> payloads.Comment:
        return await self._send(payloads.Comment, "post", "/issues/{number}/comments", {"body": body}, number=number)

    async def edit_comment(self, id: int, body: str) -> payloads.Comment:
        return await self._send(payloads.Comment, "patch", "/issues/comments/{id}", {"body": body}, id=id)

    async def delete_comment(self, id: int) -> None:
        await unless_gone(self._send(object, "delete", "/issues/comments/{id}", b"", id=id))

    async def reactions(self, thread: int, comment: int | None) -> list[payloads.Reaction]:
        return await _listed(self._paginate(payloads.Reaction, _reactions_path(thread, comment) + "{?per_page}"))

    async def react(self, thread: int, comment: int | None, content: str) -> None:
        await self._send(object, "post", _reactions_path(thread, comment), {"content": content})

    async def labels(self) -> list[str]:
        return [label.name async for label in self._paginate(payloads.Named, "/labels{?per_page}", cache=True)]

    async def create_label(self, name: str, color: str) -> None:
        await self._send(object, "post", "/labels", {"name": name, "color": color})

    async def add_labels(self, number: int, names: Sequence[str]) -> None:
        await self._send(object, "post", "/issues/{number}/labels", {"labels": names}, number=number)

    async def remove_label(self, number: int, name: str) -> None:
        await unless_gone(self._send(object, "delete", "/issues/{number}/labels/{name}", b"", number=number, name=name))

    # Checks and Actions

    async def check_runs(self, sha: str) -> list[payloads.CheckRun]:
        """The latest attempt of each check run on a commit."""
        return await _listed(
            self._paginate(payloads.CheckRun, "/commits/{sha}/check-runs{?per_page}", "check_runs", sha=sha)
        )

    async def statuses(self, sha: str) -> list[payloads.Status]:
        """All statuses that were posted on a commit, newest first."""
        return await _listed(self._paginate(payloads.Status, "/commits/{sha}/statuses{?per_page}", sha=sha))

    async def latest_statuses(self, sha: str) -> list[payloads.Status]:
        return await _listed(self._paginate(payloads.Status, "/commits/{sha}/status{?per_page}", "statuses", sha=sha))

    async def annotations(self, check: int) -> list[dict[str, Any]]:
        return await self._get(list[dict[str, Any]], "/check-runs/{check}/annotations?per_page=100", check=check)

    async def create_check(self, name: str, sha: str, conclusion: str, output: dict[str, Any]) -> None:
        fields = {"name": name, "head_sha": sha, "status": "completed", "conclusion": conclusion, "output": output}
        await self._send(object, "post", "/check-runs", fields)

    async def run(self, id: int) -> payloads.WorkflowRun:
        return await self._get(payloads.WorkflowRun, "/actions/runs/{id}", id=id)

    def runs(self, start: float, end: float) -> AsyncGenerator[payloads.WorkflowRun, None]:
        created = f"{timestamp(start)}..{timestamp(end)}"
        return self._paginate(
            payloads.WorkflowRun, "/actions/runs{?created,per_page}", "workflow_runs", created=created
        )

    def latest_runs(self) -> AsyncGenerator[payloads.WorkflowRun, None]:
        """The workflow runs, newest first.

        Unlike a list that is filtered by `created`, this list does not end at 1,000.
        """
        return self._paginate(payloads.WorkflowRun, "/actions/runs{?per_page}", "workflow_runs")

    async def job(self, id: int) -> payloads.ActionsJob:
        return await self._get(payloads.ActionsJob, "/actions/jobs/{id}", id=id)

    async def jobs(self, run: int, filter: str = "latest") -> list[payloads.ActionsJob]:
        path = "/actions/runs/{run}/jobs{?filter,per_page}"
        return await _listed(
            self._paginate(payloads.ActionsJob, path, "jobs", run=run, filter=filter, per_page=JOBS_PAGE)
        )

    async def artifacts(self, run: int) -> list[payloads.Artifact]:
        return await _listed(
            self._paginate(payloads.Artifact, "/actions/runs/{run}/artifacts{?per_page}", "artifacts", run=run)
        )

    def artifacts_named(self, name: str) -> AsyncGenerator[payloads.Artifact, None]:
        """The artifacts with this name from every run, newest first."""
        return self._paginate(payloads.Artifact, "/actions/artifacts{?name,per_page}", "artifacts", name=name)

    async def delete_artifact(self, id: int) -> None:
        await unless_gone(self._send(object, "delete", "/actions/artifacts/{id}", b"", id=id))

    async def log_location(self, job: int) -> str:
        return await self._location(f"/actions/jobs/{job}/logs")

    async def artifact_location(self, artifact: int) -> str:
        return await self._location(f"/actions/artifacts/{artifact}/zip")

    async def rerun_job(self, job: int) -> None:
        await self._send(object, "post", "/actions/jobs/{job}/rerun", b"", job=job)

    async def rerun_run(self, run: int, only_failed: bool) -> None:
        path = "/actions/runs/{run}/rerun" + ("-failed-jobs" if only_failed else "")
        await self._send(object, "post", path, b"", run=run)

    # Plumbing

    async def _location(self, path: str) -> str:
        try:
            await self._get(object, path)
        except Redirected as redirect:
            return redirect.location
        raise Unavailable("GitHub gave no address to download from")

    async def _get(self, shape: type[T], path: str, *, cache: bool = False, **variables: Any) -> T:
        client = self._access.caching_client if cache else self._access.client
        answer = await self._call(lambda: client.getitem(PREFIX + path, {"repo": self.name, **variables}))
        return shaped(answer, shape)

    async def _send(self, shape: type[T], method: str, path: str, data: Any, **variables: Any) -> T:
        send = getattr(self._access.client, method)
        answer = await self._call(lambda: send(PREFIX + path, {"repo": self.name, **variables}, data=data))
        return shaped(answer, shape)

    async def _call(self, request: Callable[[], Awaitable[Any]]) -> Any:
        try:
            return await request()
        except Redirected as redirect:
            if redirect.status == 302 or not await self._follow_rename():
                raise
        return await request()

    async def _paginate(
        self, shape: type[T], path: str, key: str | None = None, *, cache: bool = False, **variables: Any
    ) -> AsyncGenerator[T, None]:
        client = self._access.caching_client if cache else self._access.client
        filled = {"repo": self.name, "per_page": PAGE, **variables}
        try:
            async for item in client.getiter(PREFIX + path, filled, iterable_key=key):
                yield shaped(item, shape)
        except Redirected as redirect:
            if await self._follow_rename():
                raise Unavailable("the repository was renamed") from redirect
            raise

    async def _follow_rename(self) -> bool:
        """Take over the repository's current name, and return whether it changed.

        A redirect means that the repository has a new name, or else that an issue was transferred.
        """
        current = await self.describe()
        if current.full_name == self.name:
            return False
        self.name = current.full_name
        await self._on_renamed(current)
        return True


async def _unless_too_heavy(call: Awaitable[T]) -> T | None:
    """The call's answer, or None if the thing is gone, too large or empty.

    GitHub answers a lasting 422 for a diff that takes it too long, and 409 in an empty repository.
    """
    try:
        return await call
    except Refused as refusal:
        if refusal.is_gone or refusal.status in (409, 422):
            return None
        raise


async def _listed(items: AsyncIterator[T]) -> list[T]:
    return [item async for item in items]


def _reactions_path(thread: int, comment: int | None) -> str:
    return f"/issues/comments/{comment}/reactions" if comment else f"/issues/{thread}/reactions"
