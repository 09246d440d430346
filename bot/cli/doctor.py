"""`samehere doctor`: each fault in the set-up, and its cure."""

from collections import Counter

import typer

from bot.cli.exits import Fault

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


def doctor() -> None:
    """Check the App, its installations, the database, CI credentials and the configuration."""
    from bot.doctor import examine
    from bot.settings import SettingsError, load_settings

    try:
        settings = load_settings()
    except SettingsError as error:
        raise Fault(str(error)) from None
    levels: Counter[str] = Counter()
    for subject, finding in examine(settings):
        levels[finding.level] += 1
        level = typer.style(f"{finding.level:<8}", fg=_COLOURS[finding.level], bold=True)
        typer.echo(f"{level} {subject}: {_printable(finding.text)}")
        if finding.cure:
            typer.echo(f"{'':<8} {_printable(finding.cure)}")
    counts = f"{_count(levels['fault'], 'fault')}, {_count(levels['warning'], 'warning')}"
    if levels["fault"]:
        raise Fault(f"{counts}. Each is named above, with its cure.")
    typer.echo(f"\n{counts.capitalize()}.")


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number != 1)}"


def _printable(text: str) -> str:
    """Findings quote servers and repositories' files, which must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
