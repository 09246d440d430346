"""What a command can tell GitHub Actions, and learn from it. Anywhere else, these do nothing."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any


def annotate(text: str) -> None:
    """Put a warning on the run's page. It is also what makes the bot read the log of a job that passed."""
    if os.environ.get("GITHUB_ACTIONS") == "true":
        escaped = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
        print(f"::warning title=Same Here::{escaped}", file=sys.stderr, flush=True)


def add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with contextlib.suppress(OSError), Path(path).open("a", encoding="utf-8", errors="replace") as summary:
            summary.write(f"{markdown}\n")


def event_field(*keys: str) -> Any:
    """A value from the event that started the workflow, such as `"pull_request", "body"`. None if there is none."""
    try:
        value = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        for key in keys:
            value = value[key]
    except (LookupError, OSError, TypeError, ValueError):
        return None
    return value
