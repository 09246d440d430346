"""The mirror of a repository's issues, and what the bot and people have attached to them."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from bot.matching import Profile
from bot.model.issues import Comment, Correction, Hit, HitState, Issue, Watch
from bot.store import tables
from bot.store.rows import Rows, StaleRows
from bot.store.tables import claims, comments, corrections, hits, issues

_FOR_FAILURES = (issues.c.own == sa.true(), issues.c.topic.is_distinct_from("overview"))
KEYS_PER_QUERY = 5000
_BY_INDEX_KEY = sa.select(claims.c.key, claims.c.issue).where(
    claims.c.repo == sa.bindparam("repo"), claims.c.key.in_(sa.bindparam("keys", expanding=True))
)
_BY_FINGERPRINT = sa.select(issues.c.fingerprint, issues.c.number).where(
    issues.c.repo == sa.bindparam("repo"), issues.c.fingerprint.in_(sa.bindparam("keys", expanding=True))
)
_HITS_ON = (
    sa.select(hits)
    .where(hits.c.repo == sa.bindparam("repo"), hits.c.issue == sa.bindparam("issue"))
    .order_by(hits.c.at.desc(), hits.c.job.desc())
    .limit(sa.bindparam("limit"))
)


class Issues(StaleRows[Issue]):
    table, row_type = issues, Issue

    def numbered(self, numbers: Collection[int]) -> dict[int, Issue]:
        return {issue.number: issue for issue in self.having(number=numbers)}

    def claiming(self, keys: Collection[str]) -> set[int]:
        """The issues that hold one of these index keys."""
        return {number for numbers in self.by_index_key(keys).values() for number in numbers}

    def by_index_key(self, keys: Collection[str]) -> dict[str, list[int]]:
        return self._numbers_by(_BY_INDEX_KEY, list(keys))

    def by_fingerprint(self, fingerprints: Collection[str]) -> dict[str, list[int]]:
        """The issues that the bot has opened for each of these."""
        return self._numbers_by(_BY_FINGERPRINT, list(fingerprints))

    def _numbers_by(self, query: sa.Select[str, int], keys: list[str]) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for start in range(0, len(keys), KEYS_PER_QUERY):
            asked = {"repo": self.repo, "keys": keys[start : start + KEYS_PER_QUERY]}
            for key, number in self.connection.execute(query, asked):
                numbers[key].append(number)
        return numbers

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

    def opened_for(self, fingerprint: str) -> list[Issue]:
        return sorted(self.having(fingerprint=[fingerprint]), key=lambda issue: issue.number)

    def of_breakage(self, key: str) -> Issue | None:
        order = [issues.c.is_open.desc(), issues.c.number]
        return next(iter(self.select(issues.c.breakage == key, order=order, limit=1)), None)

    def overview(self) -> Issue | None:
        found = self.select(issues.c.own == sa.true(), issues.c.topic == "overview", order=[issues.c.number], limit=1)
        return next(iter(found), None)

    def count_opened(self, *, since: float = 0.0, by_jobs: Collection[str] | None = None) -> int:
        from_jobs = [] if by_jobs is None else [issues.c.first_job.in_(by_jobs)]
        return self.count(*_FOR_FAILURES, issues.c.created_at >= since, *from_jobs)

    def newest_opened(self) -> Issue | None:
        """The newest open issue that the bot has opened for a failure."""
        return next(iter(self.select(*_FOR_FAILURES, issues.c.is_open, order=[issues.c.number.desc()], limit=1)), None)

    def count_untouched(self) -> int:
        return self.count(*_FOR_FAILURES, issues.c.is_open, ~issues.c.touched)

    def with_update_due(self) -> list[int]:
        query = sa.select(issues.c.number).where(self.mine, issues.c.update_due == sa.true())
        return list(self.connection.scalars(query))

    def of_dry_run(self) -> list[Issue]:
        return self.select(issues.c.number < 0, order=[issues.c.number.desc()])

    def handed_to(self, number: int) -> list[Issue]:
        return self.select(issues.c.same_as == number)

    def with_thumbs_up(self, before: float) -> list[Issue]:
        return self.select(issues.c.has_thumbs_up, issues.c.created_at <= before, issues.c.body.contains("@"))

    def labelled(self, limit: int | None = None) -> list[tuple[int, tuple[str, ...]]]:
        """The newest issues that have labels, with those labels."""
        query = sa.select(issues.c.number, issues.c.labels).where(self.mine, issues.c.labels != ())
        rows = self.connection.execute(query.order_by(issues.c.number.desc()).limit(limit))
        return [(number, labels) for number, labels in rows]

    def openings(self, numbers: Collection[int], length: int) -> dict[int, tuple[str, str, str]]:
        """The title, the start of the body and `scrambled`, of those among these issues that people wrote."""
        query = sa.select(issues.c.number, issues.c.title, sa.func.substr(issues.c.body, 1, length), issues.c.scrambled)
        rows = self.connection.execute(query.where(self.mine, issues.c.number.in_(numbers), ~issues.c.own))
        return {number: (title, body, scrambled) for number, title, body, scrambled in rows}

    def _drop_claims(self, number: int) -> None:
        self.connection.execute(claims.delete().where(claims.c.repo == self.repo, claims.c.issue == number))


class Comments(Rows[Comment]):
    table, row_type = comments, Comment

    def by_people(self, threads: Collection[int]) -> dict[int, list[Comment]]:
        by_thread = defaultdict(list)
        for comment in self.select(comments.c.thread.in_(threads), comments.c.role.is_(None), order=[comments.c.id]):
            by_thread[comment.thread].append(comment)
        return by_thread

    def by_bot(self, thread: int, role: str) -> list[Comment]:
        """The bot's comments with this role on a thread, the oldest first."""
        return sorted(self.having(thread=[thread], role=[role]), key=lambda comment: comment.id)

    def with_thumbs_up(self, before: float) -> list[Comment]:
        people = comments.c.role.is_(None)
        return self.select(
            people, comments.c.has_thumbs_up, comments.c.created_at <= before, comments.c.body.contains("@")
        )

    def trust(self, thread: int, login: str) -> None:
        self.update(comments.c.thread == thread, comments.c.author == login, trusted=True)

    def replies_since(self, at: float) -> list[Comment]:
        return self.select(comments.c.role == "reply", comments.c.created_at >= at)

    def threads_with_quarantines(self) -> set[int]:
        """The threads in which one of the bot's replies holds a list of quarantined tests."""
        holds_list = comments.c.role == "reply", comments.c.body.contains('"quarantine":{')
        return set(self.connection.scalars(sa.select(comments.c.thread).where(self.mine, *holds_list)))

    def twins(self) -> list[Comment]:
        return self.having(role=["twin"])

    def drop_thread(self, thread: int) -> None:
        self.delete(comments.c.thread == thread)


class Hits(Rows[Hit]):
    table, row_type = hits, Hit

    def on(self, issue: int, limit: int = 2**31 - 1) -> list[Hit]:
        """The newest hits, oldest first."""
        return self._rows(self.connection.execute(_HITS_ON, {"repo": self.repo, "issue": issue, "limit": limit}))[::-1]

    def due_on(self, issue: int) -> list[Hit]:
        return self.having(state=["due"], issue=[issue])

    def set_state(self, issue: int, jobs: Collection[str], state: HitState) -> None:
        # Only a hit that is still to be written needs its excerpt.
        self.change_each([((issue, job), {"state": state, "excerpt": ""}) for job in jobs])

    def drop_dry_run(self) -> None:
        self.delete(hits.c.state == "dry run")


class Corrections(Rows[Correction]):
    table, row_type = corrections, Correction

    def of(self, *fingerprints: str) -> list[Correction]:
        return self.having(fingerprint=fingerprints)

    def made_on(self, pull: int) -> list[Correction]:
        return self.select(corrections.c.pull == pull, order=[corrections.c.at, corrections.c.fingerprint])

    def towards(self, issue: int) -> list[Correction]:
        return self.select(corrections.c.issue == issue, corrections.c.same)


class Watches(Rows[Watch]):
    table, row_type = tables.watches, Watch
