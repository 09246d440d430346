"""The sets of tests that jobs have passed and skipped. Each set is stored once, under its digest."""

import hashlib
import threading
from collections.abc import Collection

import msgspec
import sqlalchemy as sa
from cachetools import LRUCache

from bot.failures import Roster
from bot.model.jobs import StoredRoster
from bot.store.rows import Rows, insert_into
from bot.store.tables import rosters

BYTES_KEPT = 8 << 20
"""The size of the rosters that each repository keeps.

Without its roster, a job that passed still counts as an assumed pass.
"""

# A digest always stands for the same roster, so all repositories and threads of a process share this.
_decoded: LRUCache[str, tuple[Roster, int]] = LRUCache(BYTES_KEPT, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()
_decode = msgspec.msgpack.Decoder(Roster).decode


class Rosters(Rows[StoredRoster]):
    table, row_type = rosters, StoredRoster

    def keep(self, roster: Roster, at: float) -> str:
        """Store a roster, and return its digest. One that says nothing, or is too large to keep, has none."""
        content = msgspec.msgpack.encode(roster)
        if roster == Roster() or len(content) > BYTES_KEPT:
            return ""
        digest = hashlib.sha256(content).hexdigest()[:16]
        statement = insert_into(self.connection, rosters)
        is_newer = statement.excluded.last_seen > rosters.c.last_seen
        statement = statement.on_conflict_do_update(
            index_elements=rosters.primary_key, set_={"last_seen": at}, where=is_newer
        )
        self.connection.execute(statement, self._values(StoredRoster(digest=digest, content=content, last_seen=at)))
        return digest

    def digests(self) -> set[str]:
        return set(self.connection.scalars(sa.select(rosters.c.digest).where(self.mine)))

    def load(self, digest: str) -> Roster:
        with _lock:
            entry = _decoded.get(digest)
        if entry is None:
            if (stored := self.get(digest)) is None:
                return Roster()
            entry = _decode(stored.content), len(stored.content)
            with _lock:
                _decoded[digest] = entry
        return entry[0]

    def prune(self, before: float, bytes_kept: int) -> Collection[str]:
        """Delete the rosters that no job has had since then, and the oldest beyond the size. Returns their digests."""
        query = sa.select(rosters.c.digest, rosters.c.last_seen, sa.func.length(rosters.c.content)).where(self.mine)
        total, dropped = 0, []
        for digest, last_seen, size in self.connection.execute(query.order_by(rosters.c.last_seen.desc())):
            total += size
            if last_seen < before or total > bytes_kept:
                dropped.append(digest)
        if dropped:
            self.delete(rosters.c.digest.in_(dropped))
        return dropped
