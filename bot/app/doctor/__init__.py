"""The checks behind `samehere doctor`. They change nothing, here or on GitHub."""

from collections.abc import Iterator

from bot.app.doctor.app import check_github
from bot.app.doctor.ci import check_ci_server, check_unlisted_services
from bot.app.doctor.findings import Finding, about, fault, ok
from bot.app.doctor.storage import check_database, check_disk
from bot.config import ConfigError, load_operator_config
from bot.runtime.settings import Settings, SettingsError, check_ci_tokens


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    """Each finding with its subject, as soon as it is known."""
    try:
        operator = load_operator_config(settings.config_path)
        check_ci_tokens(settings, (server.token_env for server in operator.ci), trusts_checkout=False)
    except SettingsError as error:
        yield "CI", fault("No CI server was tried.", str(error))
    except ConfigError as error:
        yield "Configuration", fault(str(error), "Correct the file; the server does not start until then.")
    else:
        state = "is valid" if settings.config_path.exists() else "is absent, so the defaults apply"
        yield "Configuration", ok(f"{settings.config_path} {state}.")
        for server in operator.ci:
            yield from about("CI", check_ci_server(server, settings.environ))
        yield from about("CI", check_unlisted_services(operator.ci, settings.database_url))
    yield from about("Database", check_database(settings.database_url))
    yield from about("Disk", check_disk(settings))
    yield from check_github(settings)
