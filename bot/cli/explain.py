"""`samehere explain`: what failed in these logs, and which issue each failure belongs to."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

import typer

from bot import failures


def explain(files: list[str], as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """Show what failed in these logs or reports."""
    for name in files:
        with Path(name).open("rb") as stream:
            print(json.dumps({"file": name, **dataclasses.asdict(failures.read_stream(stream))}))
