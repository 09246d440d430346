"""`samehere doctor`: each fault in the set-up, and its cure."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from bot.cli.exits import Fault, as_fault

if TYPE_CHECKING:
    from bot.app.doctor.findings import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


def doctor() -> None:
    """Check the App, its database, CI credentials and configuration; or, in a repository, the bot's workflow."""
    from bot.cli.terminal import one_line

    levels: Counter[str] = Counter()
    for subject, finding in _findings():
        levels[finding.level] += 1
        level = typer.style(f"{finding.level:<8}", fg=_COLOURS[finding.level], bold=True)
        typer.echo(f"{level} {subject}: {one_line(finding.text)}")
        for line in (finding.cure or "").splitlines():
            typer.echo(f"{'':<8} {one_line(line)}")
    counts = f"{_count(levels['fault'], 'fault')}, {_count(levels['warning'], 'warning')}"
    if levels["fault"]:
        raise Fault(f"{counts}. Each is named above, with its cure.")
    typer.echo(f"\n{counts.capitalize()}.")


def _findings() -> Iterator[tuple[str, "Finding"]]:
    """Check the App, or the workflow if the checkout has the bot's workflow and no App is set."""
    from bot.app.doctor import examine
    from bot.app.doctor.workflow import examine_workflow
    from bot.app.workflow.files import workflow_files
    from bot.cli.init import checkout_root, repository_at
    from bot.runtime.network import check_network_settings
    from bot.runtime.settings import SettingsError, load_settings, load_token_settings

    root, app, repository = checkout_root(), None, None
    files = list(workflow_files(root))
    has_workflow = any(file.is_own for file in files)
    with as_fault(SettingsError):
        if has_workflow:
            # The checkout's own .env and DATABASE_URL are its project's, and need not suit the bot.
            with contextlib.suppress(SettingsError):
                app = load_settings().app
        is_workflow = has_workflow and app is None
        settings = load_token_settings(read_dotenv=False, needs_token=False) if is_workflow else load_settings()
        check_network_settings(settings.environ)
    if not is_workflow:
        return examine(settings)
    with contextlib.suppress(Fault):
        repository = repository_at(root, settings)
    return examine_workflow(settings, root, files, repository)


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"
