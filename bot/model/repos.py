"""A repository, and the bot's own records in it."""

from dataclasses import dataclass, field
from typing import Any, Literal

CONFIG_LAYERS = ("owner", "owner dry run", "own", "own dry run")


@dataclass(frozen=True, slots=True, kw_only=True)
class Repo:
    id: int
    installation: int
    name: str
    former_names: tuple[str, ...] = ()
    """Its names before a renaming or a transfer. Old issues link to the dashboard under them."""
    private: bool = True
    default_branch: str = "main"
    has_issues: bool = True
    archived: bool = False
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The last good version of each configuration file, and the dry run that a broken version asks for."""
    config_problems: tuple[str, ...] = ()
    config_stale: int = 1
    issues_cursor: float = 0.0
    comments_cursor: float = 0.0
    indexed: bool = False
    commands_restored: bool = False
    """The lasting commands from before this database have been read back from GitHub."""
    profile_version: int = 0
    unclear_until: float | None = None
    """Until when a write with an unclear result may still appear on GitHub. None if no write is in doubt."""
    had_dry_run: bool = False
    """A dry run has left issues and hits that exist only here."""
    learned: bool = False
    """The listing of the repository's recent history has been queued."""
    swept_at: float = 0.0
    polled_at: float = 0.0
    """When `samehere run` last listed what had happened."""
    next_batch_at: float = 0.0
    """Until then, the statuses that are merely behind wait."""

    @property
    def layers_in_order(self) -> list[dict[str, Any]]:
        return [self.layers.get(name, {}) for name in CONFIG_LAYERS]


@dataclass(frozen=True, slots=True, kw_only=True)
class CommandRecord:
    """An issue or a comment that holds commands, from when they are queued."""

    key: str
    user: str
    thread: int
    at: float
    done: bool = False
    replied: bool = False
    digests: tuple[str, ...] = ()
    """One for each command, by which a workflow tells what an edit added if the edit's event was dropped."""


Outcome = Literal["done", "pretended", "refused"]
"""What became of a write; `pretended` is a dry run's. These words appear in JSON and in metrics."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity:
    """Something that the bot did on GitHub, would have done, or was refused."""

    id: str
    at: float
    action: str
    thread: int | None = None
    why: str = ""
    text: str = ""
    outcome: Outcome = "done"
