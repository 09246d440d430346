"""`samehere run`: the bot as one step of a GitHub Actions workflow."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.exits import Fault, as_fault
from bot.cli.inputs import repository_name

if TYPE_CHECKING:
    from bot.app.workflow.step import Occasion

# GitHub drops a step's summary that is larger than 1 MiB.
SUMMARY_LENGTH = 250_000


def run(state: Annotated[Path, typer.Option(metavar="DIR", help="Where to leave the state for the next run.")]) -> None:
    """Handle this workflow run's event, and whatever has happened since the last run."""
    import asyncio
    import logging
    import signal

    from bot.app.workflow.interruption import Interruption
    from bot.app.workflow.report import Report
    from bot.app.workflow.step import run_once
    from bot.config import ConfigError, OperatorConfig, load_operator_config
    from bot.messages.markdown import code
    from bot.runtime.settings import Settings, SettingsError, check_ci_tokens, load_token_settings
    from bot.store.database import DatabaseError

    class AsOneLine(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.exc_info:
                _say(self.format(record))

    async def run_until_cancelled(settings: Settings, operator: OperatorConfig) -> Report:
        interruption = Interruption()
        # GitHub cancels a step with SIGINT, then SIGTERM. A runner in a container sends SIGHUP.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, interruption.request)
        return await run_once(settings, operator, occasion, state, interruption)

    logging.basicConfig(level=logging.WARNING, handlers=[AsOneLine()], force=True)
    occasion = _occasion()
    with as_fault(SettingsError, ConfigError, DatabaseError):
        # The working directory may hold anyone's files.
        settings = load_token_settings(read_dotenv=False)
        operator = load_operator_config(settings.config_path)
        check_ci_tokens(settings, (server.token_env for server in operator.ci), trusts_checkout=False)
        report = asyncio.run(run_until_cancelled(settings, operator))
    lines = [*dict.fromkeys(report.notes), *filter(None, [report.fault])]
    for line in lines or ["Done. The job summary says what was read, decided and written."]:
        _say(line)
    notes = "".join(f"- {code(line, 600)}\n" for line in lines)
    _append("GITHUB_STEP_SUMMARY", f"## Same Here\n\n{notes}\n{report.summary[:SUMMARY_LENGTH]}\n")
    if report.fault:
        # The state is still to be uploaded, so the action fails its job afterwards.
        _append("GITHUB_OUTPUT", "needs-attention=true\n")


def _occasion() -> "Occasion":
    import msgspec

    from bot.app.workflow.step import Occasion
    from bot.github.payloads import Delivery, without_lone_surrogates

    names = ("GITHUB_TOKEN", "GITHUB_REPOSITORY", "GITHUB_WORKFLOW_REF", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH")
    if missing := [name for name in names if not os.environ.get(name)]:
        raise Fault(f"{missing[0]} is not set. `samehere run` is a step of a workflow; `samehere init` writes one.")
    _, repository, reference, event, path = (os.environ[name] for name in names)
    try:
        delivery = msgspec.json.decode(without_lone_surrogates(Path(path).read_bytes()), type=Delivery)
    except (OSError, ValueError) as error:
        raise Fault(f"GITHUB_EVENT_PATH names no event that can be read ({type(error).__name__}).") from error
    # acme/widgets/.github/workflows/samehere.yml@refs/heads/main
    workflow = reference.partition("@")[0].split("/", 2)[-1]
    is_rerun = os.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1"
    return Occasion(repository_name(repository), workflow, event, delivery, is_rerun)


def _say(text: str) -> None:
    """Print one line that is safe in a job's log.

    The runner takes a line that starts with `::`, or holds `##[`, for a command.
    """
    typer.echo("Same Here: " + re.sub(r"##(?=\[)", "## ", " ".join(text.split())))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
