"""What the commands that need settings do first."""

import contextlib
from collections.abc import Iterator

from bot.cli.exits import Fault, as_fault
from bot.config import ConfigError, OperatorConfig, load_operator_config
from bot.runtime.settings import Settings, SettingsError, check_ci_tokens, load_settings
from bot.store.database import DatabaseError, DatabaseUnavailable


@contextlib.contextmanager
def configured() -> Iterator[tuple[Settings, OperatorConfig]]:
    """Load the server's settings and configuration.

    Within the block, a fault of the set-up ends the command with one line.
    """
    try:
        with as_fault(SettingsError, ConfigError, DatabaseError):
            settings = load_settings()
            operator = load_operator_config(settings.config_path)
            # The server's folder is the operator's own, often a clone of this project.
            check_ci_tokens(settings, (server.token_env for server in operator.ci), trusts_checkout=True)
            yield settings, operator
    except DatabaseUnavailable as error:
        raise Fault(f"DATABASE_URL: the database is unavailable ({error}).") from error
