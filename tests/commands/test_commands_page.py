"""`UPDATE_GOLDEN=1 pytest tests/commands` writes the table of verbs into the docs."""

import os
import re
from pathlib import Path

from bot.messages.replies import help_table
from bot.work.verbs.table import listed_verbs

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"


def test_the_docs_show_the_table_that_help_shows():
    text = PAGE.read_text(encoding="utf-8")
    table = help_table(listed_verbs(), "bot")
    current = re.sub(r"(?s)(?<=<!-- table -->\n).*(?=<!-- /table -->)", lambda _: f"\n{table}\n\n", text)
    if os.environ.get("UPDATE_GOLDEN"):
        PAGE.write_text(text := current, encoding="utf-8")
    assert text == current
