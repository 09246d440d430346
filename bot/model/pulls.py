"""Pull requests and their re-runs."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True, kw_only=True)
class Pull:
    number: int
    author: str
    head_sha: str
    head_label: str = ""
    """`OWNER:BRANCH`."""
    base: str = "main"
    fork: bool = False
    is_open: bool = True
    fixes: tuple[int, ...] = ()
    updated_at: float = 0.0
    listed_sha: str = ""
    """The head for which `files` was listed."""
    files: tuple[str, ...] | None = None
    """The files that any of its commits changed, since earlier failures still count. None until all could be listed."""
    compared_sha: str = ""
    """The head for which `commits` and `based_at` were fetched."""
    commits: tuple[str, ...] | None = None
    based_at: float | None = None
    """The date of the newest commit of its base that it contains."""
    awaited: tuple[str, ...] | None = None
    """The names of the checks that are known to be unfinished, while the bot's comment waits for checks."""
    shown: str = ""
    """A digest of the comment that a dry run last would have written."""
    advice: str = ""
    told_at: float = 0.0
    """The `PullStatus.advice` of its comment, and the end of the repository's newest job when that was written."""
    stale: int = 1

    @property
    def head_branch(self) -> str:
        return self.head_label.partition(":")[2]


RerunState = Literal["waiting", "sent", "dropped"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rerun:
    """A requested or automatic re-run of one workflow run or build."""

    request: str
    """The command that asked for it; empty for an automatic one."""
    target: str
    """What is run again. A commit has one re-run for each request and target."""
    pull: int
    sha: str
    at: float
    run: int | None = None
    attempt: int = 1
    jobs: tuple[int, ...] = ()
    """The ids of the workflow run's jobs that were asked for by name; empty for all that failed."""
    only_failed: bool = True
    build: str | None = None
    state: RerunState = "waiting"
