"""Tests that the first release stored under an id with a duration in it are found under the id that is read today."""

from contextlib import closing

import msgspec
import pytest

from bot.failures import Failure, read_text
from bot.failures.stored_ids import with_corrected_id
from bot.messages.markers import MarkerFailure
from bot.model.fingerprints import digest, fingerprint_of
from bot.store.database import Database
from tests.harness import stored
from tests.store.make_fixture import FIXTURES
from tests.store.test_old_databases import restored


def read_today(line):
    (failure,) = read_text(f"1..1\n{line}\n").failures
    return failure


@pytest.mark.parametrize(
    ("line", "stored_title"),
    [
        ("not ok 1     + cart_total          120 ms", "+ cart_total          120 ms"),
        ("not ok 1     - cart_total          3908 ms", "- cart_total          3908 ms"),
        ("not ok 1 adds up in 0sec", "adds up in 0sec"),
        ("not ok 1 - adds up (12ms)", "adds up (12ms)"),
        ("not ok 1 - adds up [1.5 s]", "adds up [1.5 s]"),
        ("not ok 1 - adds up", "adds up"),
        ("not ok 1 - ends in 5s # time=3ms", "ends in 5s"),
        ("not ok 1 ends in 100ms in 3ms", "ends in 100ms"),
    ],
)
def test_a_stored_title_becomes_the_one_that_is_read_today(line, stored_title):
    failure = Failure(stored_title, stored_title, stored_title, "tap", excerpt=line)

    assert with_corrected_id(failure).id == read_today(line).id


def test_a_marker_of_the_first_release_names_the_corrected_test():
    title = "+ cart_total          120 ms"

    assert MarkerFailure(title, title, title, "tap").as_failure().id == read_today(f"not ok 1 {title}").id


def test_a_bundlers_prefix_leaves_a_stored_file():
    failure = Failure("Cart adds", "adds", "Cart adds", "mocha", scope="webpack:///./cypress/e2e/cart.cy.js")

    assert str(with_corrected_id(failure).id) == "cypress/e2e/cart.cy.js › Cart adds"


async def test_runs_that_differed_only_in_their_duration_become_one_test(tmp_path):
    with restored(FIXTURES / "0001.sql", file := tmp_path / "old.db") as old:
        for milliseconds, name in [(120, "test_reads"), (95, "test_evicts_oldest")]:
            title = f"+ cart_total          {milliseconds} ms"
            failure = msgspec.json.encode(Failure(title, title, title, "tap")).decode()
            (was,) = old.execute("SELECT subject FROM occurrences WHERE failure LIKE ?", [f"%{name}%"]).fetchone()
            values = {"was": was, "now": digest(f"test {title}"), "failure": failure}
            old.execute("UPDATE occurrences SET subject = :now, failure = :failure WHERE subject = :was", values)
            old.execute("UPDATE issues SET subject = :now, failure = :failure WHERE subject = :was", values)
            old.execute("UPDATE corrections SET subject = :now WHERE subject = :was", values)
            old.execute("UPDATE hits SET subjects = replace(subjects, :was, :now)", values)

    with closing(Database(f"sqlite:///{file}")) as database:
        await database.migrate()
        rows = stored.rows(database.url)

    today = fingerprint_of(read_today("not ok 1     + cart_total          7 ms"))
    assert [row["fingerprint"] for row in rows["occurrences"]].count(today) == 2
    assert [row["number"] for row in rows["issues"] if row["fingerprint"] == today] == [5]
    assert [row["fingerprint"] for row in rows["corrections"]] == [today]
    assert {row["issue"] for row in rows["hits"] if today in row["fingerprints"]} == {2, 5}
