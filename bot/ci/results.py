"""A finished check run or a commit status, in one shape."""

import re
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import msgspec

from bot.github import payloads

FAILED = ("failure", "timed_out", "error")
LONGEST_LINK = 1000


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

    @property
    def page(self) -> str:
        """A check without a link of its own points at its App's home page; GitHub's page for it is better then."""
        fallback = (self.check.html_url if self.check else None) or ""
        try:
            link = urlsplit(self.link)
        except ValueError:
            return fallback
        is_usable = link.scheme in ("http", "https") and "@" not in link.netloc and len(self.link) <= LONGEST_LINK
        return self.link if is_usable and link.path.strip("/") else fallback


def result_of_check(check: payloads.CheckRun) -> Result | None:
    """None for one that was cancelled or skipped, or is still running."""
    if check.conclusion not in ("success", *FAILED):
        return None
    return Result(
        id=check.id,
        name=check.name,
        sha=check.head_sha,
        passed=check.conclusion == "success",
        finished_at=check.completed_at.timestamp() if check.completed_at else time.time(),
        link=check.details_url or "",
        check=check,
    )


def result_of_status(status: payloads.Status, commit: payloads.Commit, branches: Sequence[str] = ()) -> Result | None:
    # Jenkins posts `error` for a failed build and for an aborted one alike, and so do other services.
    description = (status.description or "").casefold()
    if status.state not in ("success", *FAILED) or re.search(r"\b(aborted|cancell?ed)\b", description):
        return None
    return Result(
        id=status.id,
        name=status.context,
        sha=commit.sha,
        passed=status.state == "success",
        finished_at=status.updated_at.timestamp(),
        link=status.target_url or "",
        branches=tuple(branches),
        committed_at=commit.committed_at,
    )
