"""What one request asks for: its period, its search and its page, and who is asking."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import sqlalchemy as sa

from bot.config import OperatorConfig, merge
from bot.model.repos import Repo
from bot.model.statuses import MOST_PRESSING_FIRST
from bot.model.times import DAY, day_of
from bot.store.dashboard_lists import LazyRows, repositories
from bot.store.search import Word, words_of
from bot.web.disclosure import Disclosure
from bot.web.fixes import FIXES

T = TypeVar("T")

DEFAULT_DAYS = 30
MOST_DAYS = 365
MOST_PAGES = 999_999
LONGEST_SEARCH = 1000
PAGE_SIZE = 100
PREVIEW_SIZE = 10


class BadQuery(Exception):
    """The message says which parameter is wrong, and what it takes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    days: int
    page: int = 1
    q: str = ""
    state: str = ""
    fix: str = ""
    owner: str = ""

    @property
    def words(self) -> list[Word]:
        return words_of(self.q)


def query_of(given: Mapping[str, str], retention_days: int) -> Query:
    """Check an address's parameters. The period is cut to the retention, so that no figure claims more days."""

    def number(name: str, default: int, most: int) -> int:
        written = given.get(name, str(default))
        if not (re.fullmatch("[0-9]{1,6}", written) and 1 <= int(written) <= most):
            raise BadQuery(f"Give {name} as a whole number from 1 to {most}.")
        return int(written)

    def choice(name: str, choices: Sequence[str]) -> str:
        if (written := given.get(name, "")) not in ("", *choices):
            raise BadQuery(f"Give {name} as one of {', '.join(choices)}.")
        return written

    text = given.get("q", "").strip()
    if len(text) > LONGEST_SEARCH or "\0" in text:
        raise BadQuery(f"Give q as text of at most {LONGEST_SEARCH} characters.")
    state, fix = choice("state", MOST_PRESSING_FIRST), choice("fix", FIXES)
    days, page = min(number("days", DEFAULT_DAYS, MOST_DAYS), retention_days), number("page", 1, MOST_PAGES)
    return Query(days=days, page=page, q=text, state=state, fix=fix, owner=given.get("owner", "").strip())


def start_of_period(days: int, now: float) -> float:
    """The start of a period of whole days in UTC, of which today is the last."""
    return (day_of(now) + 1 - days) * DAY


@dataclass(slots=True, kw_only=True)
class Visit:
    operator: OperatorConfig
    web_url: str
    signed_in: bool
    private_mode: bool = False
    """GitHub shows not even its public repositories without a login."""
    query: Query
    since: float
    now: float
    main_list: str | None = None
    """Set for a page: the list that it is about. Of the others it shows at most the start."""
    page_size: int = PAGE_SIZE
    totals: dict[str, int] = field(default_factory=dict)
    truncated: list[str] = field(default_factory=list)

    def repositories(self, connection: sa.Connection, name: str | None = None) -> list[Repo]:
        """The repositories that this visitor may see."""
        return repositories(connection, self.signed_in, name) if self.signed_in or not self.private_mode else []

    def repository(self, connection: sa.Connection, name: str) -> Repo | None:
        """The repository that has this name, or else the newest that once had it, if this visitor may see it."""
        if named := self.repositories(connection, name):
            return named[0]
        renamed = (repo for repo in self.repositories(connection) if name.lower() in map(str.lower, repo.former_names))
        return max(renamed, key=lambda repo: repo.id, default=None)

    def disclosure(self, repo: Repo) -> Disclosure:
        config = merge(self.operator, *repo.layers_in_order)
        return Disclosure(repo, f"{self.web_url}/{repo.name}", config, self.signed_in)

    def part_of(self, name: str, total: int) -> slice:
        """Which rows of this list are shown. Notes its length, and whether it goes on."""
        end = self.query.page * self.page_size
        part = slice(end - self.page_size, end) if self.main_list in (None, name) else slice(0, PREVIEW_SIZE)
        self.totals[name] = total
        if total > part.stop:
            self.truncated.append(name)
        return part

    @property
    def last_page(self) -> int:
        """The number of the main list's last page, once that list has been gathered."""
        return max(1, math.ceil(self.totals.get(self.main_list or "", 0) / self.page_size))

    def page_of(self, name: str, rows: list[T] | LazyRows[T]) -> list[T]:
        return rows[self.part_of(name, len(rows))]
