"""What each fixture should read as.

`fixtures/<runner>/<case>.log` (or `.xml`, `.trx`) has its expected reading beside it, in `<case>.json`. The script
`suites/<runner>/make` captures the logs by running the suite beside it. A case whose name starts with `written-`
was typed after a format that could not be run.

`python -m tests.failures.expected FIXTURE...` writes what the reader finds now. Check it against the log.
"""

import json
import sys
from pathlib import Path

from bot.failures import read_stream

FIXTURES = Path(__file__).parent / "fixtures"
FIELDS = ("test", "name", "family", "scope", "runner", "outcome", "error", "file", "line", "seed")


def fixtures(*suffixes):
    return sorted(path for path in FIXTURES.glob("*/*") if path.suffix in suffixes)


def case_name(path):
    return f"{path.parent.name}/{path.name}"


def read(path):
    with path.open("rb") as stream:
        return read_stream(stream)


def outline(reading):
    return {
        "failures": [
            {field: value for field in FIELDS if (value := getattr(failure, field))}
            | ({"rerun": str(failure.selection)} if failure.selection else {})
            for failure in reading.failures
        ],
        "cause": reading.cause and reading.cause.error,
        **({"cause_scope": reading.cause.scope} if reading.cause and reading.cause.scope else {}),
        "finished": reading.finished,
        **({"errors": [[error.scope, error.error] for error in reading.errors]} if reading.errors else {}),
        **({"unexplained": reading.unexplained} if reading.unexplained else {}),
    }


def expected(path):
    return json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))


if __name__ == "__main__":
    for fixture in map(Path, sys.argv[1:]):
        text = json.dumps(outline(read(fixture)), indent=2, ensure_ascii=False)
        fixture.with_suffix(".json").write_text(text + "\n", encoding="utf-8")
