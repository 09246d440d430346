"""`samehere doctor`: each fault in the set-up, and its cure."""

from collections import Counter

import typer

from bot.cli.exits import Fault, as_fault

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


def doctor() -> None:
    """Check the App, its installations, the database, CI credentials and the configuration."""
    from bot.app.doctor import examine
    from bot.cli.terminal import one_line
    from bot.runtime.network import check_network_settings
    from bot.runtime.settings import SettingsError, load_settings

    with as_fault(SettingsError):
        settings = load_settings()
        check_network_settings(settings.environ)
    levels: Counter[str] = Counter()
    for subject, finding in examine(settings):
        levels[finding.level] += 1
        level = typer.style(f"{finding.level:<8}", fg=_COLOURS[finding.level], bold=True)
        typer.echo(f"{level} {subject}: {one_line(finding.text)}")
        for line in (finding.cure or "").splitlines():
            typer.echo(f"{'':<8} {one_line(line)}")
    counts = f"{_count(levels['fault'], 'fault')}, {_count(levels['warning'], 'warning')}"
    if levels["fault"]:
        raise Fault(f"{counts}. Each is named above, with its cure.")
    typer.echo(f"\n{counts.capitalize()}.")


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"
