import re
import subprocess
import sys
from pathlib import Path


def test_the_version_is_the_newest_in_the_changelog():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    newest = re.search(r"^## (\S+)$", changelog, re.MULTILINE)[1]

    printed = subprocess.run([sys.executable, "-m", "bot", "--version"], capture_output=True, text=True, check=True)

    assert printed.stdout == f"samehere {newest}\n"
