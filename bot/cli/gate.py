"""`samehere gate`: let a failed test run pass if all of its failures are quarantined."""

import os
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
    from github import GithubException

    from bot.local.gate import read_rules
    from bot.policy.quarantine import gate_findings
    from bot.runtime.settings import SettingsError, load_token_settings

    if not os.environ.get("GITHUB_REPOSITORY"):
        raise Fault("GITHUB_REPOSITORY is not set. Set it to OWNER/NAME.")
    name = repository_name(os.environ["GITHUB_REPOSITORY"])
    with as_fault(SettingsError):
        # A .env here belongs to the change under test.
        settings = load_token_settings(read_dotenv="GITHUB_TOKEN" not in os.environ)
    if settings.token is None:
        raise Fault("GITHUB_TOKEN is not set. Give this step the workflow's token.")
    try:
        with as_fault(SettingsError):
            rules = read_rules(settings, name, label, app)
    except GithubException as error:
        raise Fault(
            f"GitHub answered {error.status}. The token has to read the issues and contents of {name}."
        ) from error
    except OSError as error:
        raise Fault(f"GitHub did not answer ({type(error).__name__}), so nothing counts as quarantined.") from error
    try:
        readings = {file: read_file(file, rules.patterns) for file in files}
    except OSError as error:
        raise Fault(f"Cannot open {error.filename}: {error.strerror}.") from error
    findings = gate_findings(readings, rules.quarantines)
    for finding in findings:
        # On one line behind a word, so that a test's name cannot be a command to the CI runner.
        typer.echo(" ".join(f"{'ok' if finding.passes else 'FAIL'} {finding.what}: {finding.why}".split()))
    if not all(finding.passes for finding in findings):
        raise typer.Exit(1)
