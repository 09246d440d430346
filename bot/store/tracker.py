"""The mirror of a repository's issues, and what the bot and people have attached to them."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from bot.facts import Comment, Correction, Hit, Issue, Watch
from bot.matching import Profile
from bot.store import tables
from bot.store.rows import Rows, StaleRows
from bot.store.tables import claims, comments, corrections, hits, issues


class Issues(StaleRows[Issue]):
    table, row_type = issues, Issue

    def numbered(self, numbers: Collection[int]) -> dict[int, Issue]:
        return {issue.number: issue for issue in self.select(issues.c.number.in_(numbers))} if numbers else {}

    def claiming(self, keys: Collection[str], subject: str = "") -> set[int]:
        """The issues that hold one of these index keys, or that the bot opened for this subject."""
        by_key = sa.select(claims.c.issue).where(claims.c.repo == self.repo, claims.c.key.in_(keys))
        by_subject = sa.select(issues.c.number).where(self.mine, issues.c.subject == subject)
        return set(self.connection.scalars(by_key.union(by_subject)))

    def real(self) -> list[Issue]:
        return self.select(issues.c.number > 0)

    def set_profile(self, number: int, profile: Profile) -> None:
        self.change(number, profile=profile)
        self._drop_claims(number)
        if rows := [{"repo": self.repo, "key": key, "issue": number} for key in set(profile.keys)]:
            self.connection.execute(claims.insert(), rows)

    def drop(self, number: int) -> None:
        self.remove(number)
        self._drop_claims(number)

    def own_open(self) -> list[Issue]:
        return self.select(issues.c.own == sa.true(), issues.c.is_open)

    def has_own_open(self) -> bool:
        return self.exists(issues.c.own == sa.true(), issues.c.is_open)

    def count_own(self, *, since: float = 0.0, first_job: str | None = None) -> int:
        from_job = [issues.c.first_job == first_job] if first_job else []
        return self.count(issues.c.own == sa.true(), issues.c.created_at >= since, *from_job)

    def count_untouched(self) -> int:
        return self.count(issues.c.own == sa.true(), issues.c.is_open, ~issues.c.touched)

    def with_record_due(self) -> list[int]:
        query = sa.select(issues.c.number).where(self.mine, issues.c.record_due == sa.true())
        return list(self.connection.scalars(query))

    def pretended(self) -> list[Issue]:
        return self.select(issues.c.number < 0, order=[issues.c.number.desc()])

    def handed_to(self, number: int) -> list[Issue]:
        return self.select(issues.c.same_as == number)

    def acknowledged(self, before: float) -> list[Issue]:
        return self.select(issues.c.acknowledged, issues.c.created_at <= before, issues.c.body.contains("@"))

    def labelled(self, limit: int | None = None) -> list[tuple[int, tuple[str, ...]]]:
        """The newest issues that have labels, with those labels."""
        query = sa.select(issues.c.number, issues.c.labels).where(self.mine, issues.c.labels != ())
        rows = self.connection.execute(query.order_by(issues.c.number.desc()).limit(limit))
        return [(number, labels) for number, labels in rows]

    def openings(self, numbers: Collection[int], length: int) -> dict[int, tuple[str, str]]:
        """The title and the start of the body of those among these issues that people wrote."""
        query = sa.select(issues.c.number, issues.c.title, sa.func.substr(issues.c.body, 1, length))
        rows = self.connection.execute(query.where(self.mine, issues.c.number.in_(numbers), ~issues.c.own))
        return {number: (title, body) for number, title, body in rows}

    def _drop_claims(self, number: int) -> None:
        self.connection.execute(claims.delete().where(claims.c.repo == self.repo, claims.c.issue == number))


class Comments(Rows[Comment]):
    table, row_type = comments, Comment

    def by_people(self, threads: Collection[int]) -> dict[int, list[Comment]]:
        found = defaultdict(list)
        for comment in self.select(comments.c.thread.in_(threads), comments.c.role.is_(None), order=[comments.c.id]):
            found[comment.thread].append(comment)
        return found

    def by_bot(self, thread: int, role: str) -> list[Comment]:
        """Oldest first."""
        return self.select(comments.c.thread == thread, comments.c.role == role, order=[comments.c.id])

    def acknowledged(self, before: float) -> list[Comment]:
        people = comments.c.role.is_(None)
        return self.select(
            people, comments.c.acknowledged, comments.c.created_at <= before, comments.c.body.contains("@")
        )

    def drop_thread(self, thread: int) -> None:
        self.delete(comments.c.thread == thread)


class Hits(Rows[Hit]):
    table, row_type = hits, Hit

    def on(self, issue: int, limit: int | None = None) -> list[Hit]:
        """The newest hits, oldest first."""
        return self.select(hits.c.issue == issue, order=[hits.c.at.desc(), hits.c.job.desc()], limit=limit)[::-1]

    def threads_due(self) -> list[int]:
        return list(self.connection.scalars(sa.select(hits.c.issue).where(self.mine, hits.c.state == "due").distinct()))

    def set_state(self, issue: int, jobs: Collection[str], state: str) -> None:
        # Only a hit that is still to be written needs its excerpt.
        self.update(hits.c.issue == issue, hits.c.job.in_(jobs), state=state, excerpt="")

    def drop_pretended(self) -> None:
        self.delete(hits.c.state == "pretended")


class Corrections(Rows[Correction]):
    table, row_type = corrections, Correction

    def of(self, subject: str) -> list[Correction]:
        return self.select(corrections.c.subject == subject)

    def made_on(self, pull: int) -> list[Correction]:
        return self.select(corrections.c.pull == pull, order=[corrections.c.at, corrections.c.subject])

    def towards(self, issue: int) -> list[Correction]:
        return self.select(corrections.c.issue == issue, corrections.c.same)


class Watches(Rows[Watch]):
    table, row_type = tables.watches, Watch
