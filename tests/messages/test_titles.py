"""The titles of the issues that the bot opens."""

from bot.failures import Failure
from bot.messages.issues import TITLE_LIMIT, title_of


def test_long_ids_get_titles_of_their_own():
    ids = [f"t.py::test_{'a' * 240}{middle}{'b' * 240}_{end}" for middle in "xy" for end in ("reads", "writes")]
    titles = [title_of("flaky", Failure(id, id, id, "pytest"), "tests", None, 0) for id in ids]
    assert len(set(titles)) == 4
    assert {len(title) for title in titles} == {TITLE_LIMIT}
    assert titles[0].startswith("Flaky test: t.py::test_aaa")
    assert "bbb_reads" in titles[0]
