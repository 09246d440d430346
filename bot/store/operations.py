"""What is stored about the App as a whole: installations, write budgets, stuck work and a few moments in time."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from bot.model.repos import Repo
from bot.model.times import HOUR
from bot.store.rows import by_key, insert_into, upsert
from bot.store.tables import inbox, installations, moments, repos, stuck, writes

THE_APP = 0
"""Stands for the App itself, whose own requests have a rate limit like an installation's."""


def scope_of(installation: int) -> int:
    """The lock scope of transactions that change what an installation's repositories share.

    It is no repository's id.
    """
    return 2**60 + installation


_OF_INSTALLATION = writes.c.installation == sa.bindparam("of")
_WRITES = sa.select(writes.c.at).where(_OF_INSTALLATION).order_by(writes.c.at)
_FORGET_WRITES = writes.delete().where(_OF_INSTALLATION, writes.c.at < sa.bindparam("before"))
_IS_STUCK = sa.select(stuck.c.id).where(
    stuck.c.repo == sa.bindparam("repo"), stuck.c.kind == sa.bindparam("kind"), stuck.c.at > sa.bindparam("since")
)


@dataclass(frozen=True, slots=True)
class InstallationState:
    suspended: bool = False
    paused_until: float = 0.0


@dataclass(frozen=True, slots=True)
class Stuck:
    """Work that kept failing, put aside until someone retries it."""

    id: str
    installation: int
    repo: int
    kind: str
    task: str
    error: str
    at: float


def all_repos(connection: sa.Connection) -> list[Repo]:
    return [Repo(**row) for row in connection.execute(repos.select().order_by(repos.c.name)).mappings()]


def doubt_indexes(connection: sa.Connection) -> None:
    """Have every repository look at GitHub before its next write: the database may be a restored back-up."""
    connection.execute(repos.update().where(repos.c.indexed, repos.c.unclear_until.is_(None)).values(unclear_until=0))


def installation_state(connection: sa.Connection, installation: int) -> InstallationState:
    row = connection.execute(by_key(installations), {"id": installation}).first()
    return InstallationState(row.suspended, row.paused_until) if row else InstallationState()


def set_installation(connection: sa.Connection, installation: int, **values: bool | float) -> None:
    upsert(connection, installations, {"id": installation, **values})


def pause(connection: sa.Connection, installation: int, until: float) -> None:
    if until > installation_state(connection, installation).paused_until:
        set_installation(connection, installation, paused_until=until)


def suspended_installations(connection: sa.Connection) -> list[int]:
    return list(connection.scalars(sa.select(installations.c.id).where(installations.c.suspended)))


def forget_installation(connection: sa.Connection, installation: int) -> None:
    connection.execute(installations.delete().where(installations.c.id == installation))
    for table in (writes, stuck):
        connection.execute(table.delete().where(table.c.installation == installation))


def recent_writes(connection: sa.Connection, installation: int, now: float) -> list[float]:
    """The times of the last hour's writes, oldest first."""
    connection.execute(_FORGET_WRITES, {"of": installation, "before": now - HOUR})
    return list(connection.scalars(_WRITES, {"of": installation}))


def record_write(connection: sa.Connection, installation: int, at: float) -> None:
    connection.execute(writes.insert(), {"installation": installation, "at": at})


def moment(connection: sa.Connection, name: str) -> float | None:
    at: float | None = connection.scalar(sa.select(moments.c.at).where(moments.c.name == name))
    return at


def set_moment(connection: sa.Connection, name: str, at: float) -> None:
    upsert(connection, moments, {"name": name, "at": at})


def forget_moments(connection: sa.Connection, prefix: str, before: float) -> None:
    connection.execute(moments.delete().where(moments.c.name.startswith(prefix), moments.c.at < before))


def birth(connection: sa.Connection, now: float) -> float:
    """When this database was first used. What happened before may have been dealt with by a lost one."""
    connection.execute(insert_into(connection, moments).on_conflict_do_nothing(), {"name": "birth", "at": now})
    return moment(connection, "birth") or now


def end_waits(connection: sa.Connection) -> None:
    """Make all pending tasks of SQLite's queue due."""
    connection.execute(inbox.update().where(~inbox.c.chore).values(due_at=0))


def put_aside(connection: sa.Connection, work: Stuck) -> None:
    upsert(connection, stuck, asdict(work))


def stuck_work(connection: sa.Connection) -> list[Stuck]:
    return [Stuck(**row) for row in connection.execute(stuck.select().order_by(stuck.c.at)).mappings()]


def stuck_by_id(connection: sa.Connection, id: str) -> list[Stuck]:
    return [Stuck(**row) for row in connection.execute(by_key(stuck), {"id": id}).mappings()]


def is_stuck(connection: sa.Connection, repo: int, kind: str, since: float) -> bool:
    return connection.scalar(_IS_STUCK, {"repo": repo, "kind": kind, "since": since}) is not None


def prune_stuck(connection: sa.Connection, before: float) -> None:
    connection.execute(stuck.delete().where(stuck.c.at < before))


def count_stuck(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(stuck)).scalar_one()


def drop_stuck(connection: sa.Connection, work: Sequence[Stuck]) -> None:
    for entry in work:
        connection.execute(stuck.delete().where(stuck.c.id == entry.id, stuck.c.at == entry.at))
