"""`samehere serve`."""

import gc
import sys


def serve() -> None:
    """Run the App: webhooks, workers and pages."""
    from urllib.parse import urlsplit

    from bot.app.server import serve_until_stopped
    from bot.cli.startup import configured
    from bot.runtime.telemetry import json_logs

    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run

    # The collector would otherwise walk all modules, and all rows of a large run, again and again.
    gc.freeze()
    gc.set_threshold(50_000)
    with configured() as (settings, operator):
        secrets = [
            settings.app.webhook_secret if settings.app else None,
            settings.dashboard_password,
            urlsplit(settings.database_url).password,
            *(settings.environ.get(server.token_env or "") for server in operator.ci),
        ]
        with json_logs([secret for secret in secrets if secret]):
            run(serve_until_stopped(settings, operator))
