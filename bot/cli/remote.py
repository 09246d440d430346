"""Running work against a repository on GitHub with a token, for `scan` and `explain --repo`."""

import asyncio
import contextlib
from collections.abc import Iterator

from bot.app.scan import ScanFailed, indexed
from bot.cli.exits import Fault, as_fault
from bot.cli.inputs import repository_name
from bot.cli.progress import ProgressBar
from bot.cli.tracker import Tracker
from bot.config import ConfigError, OperatorConfig
from bot.runtime.errors import Refused, Unavailable
from bot.runtime.settings import Settings, SettingsError, load_token_settings
from bot.store.database import DatabaseError


@contextlib.contextmanager
def with_token(name: str) -> Iterator[Settings]:
    """Load the settings for a token. Within the block, whatever stops the work ends the command with one line."""
    try:
        with as_fault(SettingsError, ConfigError, DatabaseError):
            yield load_token_settings()
    except Refused as refusal:
        raise Fault(
            f"GitHub answered {refusal}. Check that GITHUB_TOKEN is valid and has access to {name}."
        ) from refusal
    except (Unavailable, ScanFailed) as error:
        raise Fault(f"{error}. Run the same command again to go on from here.") from error


def fetch_tracker(repository: str) -> Tracker:
    name = repository_name(repository)

    async def fetch(settings: Settings) -> Tracker:
        async with indexed(settings, OperatorConfig(), name, progress) as (_, repo):
            return await repo.read(
                lambda store: Tracker(store.issues.real(), store.corrections.all(), store.watches.all())
            )

    with with_token(name) as settings, ProgressBar(quiet=True) as progress:
        return asyncio.run(fetch(settings))
