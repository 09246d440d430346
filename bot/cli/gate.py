"""`samehere gate`: let a failed test run pass if all of its failures are quarantined."""

import os
from datetime import UTC, datetime
from typing import Annotated

import typer

from bot.cli.exits import Fault, as_fault
from bot.cli.inputs import read_file, repository_name


def gate(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="The run's logs or reports; - is stdin.")],
    app: Annotated[str | None, typer.Option(metavar="SLUG", help="Trust no other App's lists of tests.")] = None,
    label: Annotated[str | None, typer.Option(help="The quarantine label, if the operator has changed it.")] = None,
) -> None:
    """Let a failed test run pass in CI if all that failed is quarantined."""
    from bot.local.actions import annotate
    from bot.local.quarantines import read_quarantines, shared_names
    from bot.local.repository import NotKnown, connect
    from bot.policy.gate import gate_findings
    from bot.runtime.settings import SettingsError, load_token_settings

    if not os.environ.get("GITHUB_REPOSITORY"):
        raise Fault("GITHUB_REPOSITORY is not set. Set it to OWNER/NAME.")
    name = repository_name(os.environ["GITHUB_REPOSITORY"])
    with as_fault(SettingsError):
        # A .env here belongs to the change under test.
        settings = load_token_settings(read_dotenv="GITHUB_TOKEN" not in os.environ)
    if settings.token is None:
        raise Fault("GITHUB_TOKEN is not set. Give this step the workflow's token.")
    with as_fault(SettingsError, NotKnown), connect(settings, name) as repository:
        config = repository.config(may_be_unreadable=label is not None)
        quarantines = read_quarantines(repository, label or config.labels.quarantine, app)
    try:
        readings = {file: read_file(file, config.checks.reader_patterns) for file in files}
    except OSError as error:
        raise Fault(f"Cannot open {error.filename}: {error.strerror}.") from error
    shared = shared_names((failure for reading in readings.values() for failure in reading.failures), quarantines)
    findings = gate_findings(readings, quarantines, datetime.now(UTC).date(), shared)
    for finding in findings:
        # On one line behind a word, so that a test's name cannot be a command to the CI runner.
        typer.echo(" ".join(f"{'ok' if finding.passes else 'FAIL'} {finding.what}: {finding.why}".split()))
    if not all(finding.passes for finding in findings):
        raise typer.Exit(1)
    annotate(f"Quarantined, and so let through: {', '.join(finding.what for finding in findings)}")
