"""A check run or a commit status, in one shape."""

import re
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import msgspec

from bot.github import payloads
from bot.model.fingerprints import digest

FAILED = ("failure", "timed_out", "error")
LONGEST_LINK = 1000
LONGEST_NAME = 250


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    name: str
    sha: str
    passed: bool
    finished_at: float
    link: str = ""
    check: payloads.CheckRun | None = None
    branches: tuple[str, ...] = ()
    """Branches that GitHub says hold the commit."""
    committed_at: float | None = None
    cancelled: bool = False
    """Whether it was cancelled. That is a failure only if it ran out of time, which its service has to tell."""
    timed_out: bool = False
    """Whether the result itself says that the job ran out of time."""
    skipped: bool = False
    """Whether the job neither passed nor failed, or is still running."""
    job: payloads.ActionsJob | None = None
    """The Actions job, if the result comes from the list of a workflow run's jobs."""

    @property
    def failed(self) -> bool:
        return not (self.passed or self.skipped)

    @property
    def app(self) -> str:
        return self.check.app.slug if self.check and self.check.app else ""

    @property
    def seconds(self) -> float:
        started_at = self.check.started_at if self.check else None
        return max(0.0, self.finished_at - started_at.timestamp()) if started_at else 0.0

    @property
    def page(self) -> str:
        """The address of the result's page: its own link if that is usable, else GitHub's page for the check.

        A check without a link of its own points at its App's home page.
        """
        fallback = (self.check.html_url if self.check else None) or ""
        try:
            link = urlsplit(self.link)
        except ValueError:
            return fallback
        is_usable = link.scheme in ("http", "https") and "@" not in link.netloc and len(self.link) <= LONGEST_LINK
        return self.link if is_usable and link.path.strip("/") else fallback


def bounded(name: str) -> str:
    """A job's name, short enough for a database index. Two long names stay different."""
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 9]}…{digest(name)[:8]}"


def result_of_check(check: payloads.CheckRun) -> Result:
    return Result(
        id=check.id,
        name=bounded(check.name),
        sha=check.head_sha,
        passed=check.conclusion == "success",
        finished_at=check.completed_at.timestamp() if check.completed_at else time.time(),
        link=check.details_url or "",
        check=check,
        cancelled=check.conclusion == "cancelled",
        timed_out=check.conclusion == "timed_out",
        skipped=check.conclusion not in ("success", "cancelled", *FAILED),
    )


def result_of_status(status: payloads.Status, commit: payloads.Commit, branches: Sequence[str] = ()) -> Result:
    # A status has no state for a cancelled build. Services post `error`, with "The build of this commit was aborted".
    was_cancelled = re.search(r"\b(aborted|cancell?ed)\b", status.description or "", re.IGNORECASE)
    # A job that did not run, or whose failure a maintainer has waved through, is no pass: "Overridden by octocat".
    # Nor is one that no longer exists: "Context retired without replacement."
    is_waived = re.match(r"skipped\b|overridden by |context retired\b", status.description or "", re.IGNORECASE)
    # A merge bot's status reports no job: `error` with "Not mergeable. PR has a merge conflict."
    is_about_merging = re.match(r"Not mergeable\b|In merge pool\b", status.description or "") is not None
    has_passed = status.state == "success" and not (was_cancelled or is_waived or is_about_merging)
    return Result(
        id=status.id,
        name=bounded(status.context),
        sha=commit.sha,
        passed=has_passed,
        finished_at=status.updated_at.timestamp(),
        link=status.target_url or "",
        branches=tuple(branches),
        committed_at=commit.committed_at,
        cancelled=was_cancelled is not None,
        timed_out=re.search(r"\btimed? ?out\b", status.description or "", re.IGNORECASE) is not None,
        skipped=is_about_merging or (not has_passed and status.state not in FAILED),
    )
