"""`samehere explain`: what failed in these logs, and which issue each failure belongs to."""

import dataclasses
import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot import failures
from bot.cli.exits import Fault, as_fault
from bot.cli.inputs import read_file
from bot.failures import Reading

if TYPE_CHECKING:
    from bot.cli.tracker import Tracker
    from bot.matching import Match

    Matches = dict[failures.Failure | failures.Cause, Match | None]


def explain(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Logs or test reports; - is standard input.")],
    issues: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Match against this JSON list from `gh issue list --json`.")
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Match against this repository's issues on GitHub.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read with the [[checks.patterns]] of this configuration file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line, one for each file.")] = False,
) -> None:
    """Show what failed in these logs or reports, and which issue each failure belongs to."""
    patterns, tracker = _patterns(config) if config else (), _tracker(issues, repo)
    all_opened = True
    for name in files:
        try:
            reading = read_file(name, patterns)
        except OSError as error:
            reading = Reading(problem=f"Cannot open the file: {error.strerror or error}.")
            all_opened = False
        reading = tracker.with_claimed_names(reading) if tracker else reading
        matches = tracker.match_all(reading) if tracker else {}
        if as_json:
            print(json.dumps(_as_json(name, reading, matches)), flush=True)
        else:
            from bot.cli.explain_view import show

            show(name, reading, matches)
    if not all_opened:
        raise typer.Exit(1)


def _patterns(path: Path) -> tuple[failures.Pattern, ...]:
    """The log patterns of a configuration file, which may be a repository's or the operator's."""
    from bot.config import ConfigError, load_operator_config

    if not path.exists():
        raise Fault(f"There is no configuration file at {path}.")
    with as_fault(ConfigError):
        return load_operator_config(path).checks.reader_patterns


def _tracker(issues: Path | None, repo: str | None) -> "Tracker | None":
    """The issues to match against, if any were given.

    The matcher is slow to import, so a run without issues does not load it.
    """
    if issues and repo:
        raise Fault("Give either --issues or --repo, not both.")
    if issues:
        from bot.cli.issues_file import read_issues_file
        from bot.cli.tracker import Tracker

        if not sys.stderr.isatty():
            return Tracker(read_issues_file(issues))
        from bot.cli.progress import ProgressBar

        with ProgressBar() as progress:
            return Tracker(read_issues_file(issues, partial(progress.count, "Reading the issues")))
    if repo:
        from bot.cli.remote import fetch_tracker

        return fetch_tracker(repo)
    return None


def _as_json(name: str, reading: Reading, matches: "Matches") -> dict[str, object]:
    def described(subject: failures.Failure | failures.Cause) -> dict[str, object]:
        match = matches.get(subject)
        found = match and {"issue": match.issue, "basis": match.basis, "reason": match.reason}
        fields = dataclasses.asdict(subject)
        if isinstance(subject, failures.Failure):
            fields["rerun"] = str(subject.selection) if fields.pop("selection") else None
        return {**fields, "match": found}

    return {
        "file": name,
        "failures": [described(failure) for failure in reading.failures],
        "cause": described(reading.cause) if reading.cause else None,
        "errors": [{"error": error.error, "scope": error.scope, "line": error.line} for error in reading.errors],
        "left_out_tests": reading.left_out_tests,
        "doubt": reading.doubt,
        "finished": reading.finished,
        "problem": reading.problem,
        "unexplained": reading.unexplained,
    }
