"""Checks the App on GitHub: its key, permissions, events and webhook."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from github import Auth, GithubException, GithubIntegration
from requests.exceptions import ProxyError, SSLError

from bot.app.doctor.findings import Finding, about, fault, ok, warning
from bot.app.doctor.installations import check_installations, missing_permissions
from bot.github.manifest import EVENTS, PERMISSIONS
from bot.github.reach import github_can_reach
from bot.runtime.network import pygithub_options
from bot.runtime.settings import Settings

Json = dict[str, Any]


def check_github(settings: Settings) -> Iterator[tuple[str, Finding]]:
    if not settings.app:
        cure = (
            "Run samehere serve and open the link that it prints, "
            "or set GITHUB_APP_ID, GITHUB_PRIVATE_KEY and GITHUB_WEBHOOK_SECRET.\n"
            "A workflow needs no App: run samehere init in your repository, and then samehere doctor there."
        )
        yield "App", fault("There is no App yet.", cure)
        return
    auth = Auth.AppAuth(settings.app.app_id, settings.app.private_key)
    with (
        pygithub_options(settings.environ) as options,
        closing(GithubIntegration(auth=auth, base_url=settings.api_url, **options)) as github,
    ):
        app = _fetch_app(github, settings)
        if isinstance(app, Finding):
            yield "App", app
            return
        yield "App", ok(f"GitHub accepts the key of {app['slug']} (App {app['id']}).")
        page = _settings_page(app, settings.web_url)
        yield from about("Permissions", _check_permissions(app, page))
        yield from about("Events", _check_events(app, page))
        yield from about("Webhook", _check_webhook(github, settings, page))
        yield from about("Installations", check_installations(github, app))


def _get(github: GithubIntegration, path: str, **query: object) -> Any:
    return github.requester.requestJsonAndCheck("GET", path, query)[1]


def _fetch_app(github: GithubIntegration, settings: Settings) -> Json | Finding:
    check_address = "Check GITHUB_API_URL (for Enterprise Server, https://HOST/api/v3) and the network."
    try:
        app = _get(github, "/app")
    except GithubException as error:
        message = str(error.data.get("message", "")) if isinstance(error.data, dict) else ""
        answer = f"{error.status} {message[:200]}".strip()
        if error.status == 401 and "claim" in message:
            return fault(f"GitHub refuses the App's token ({answer}).", "Set this machine's clock right.")
        if error.status == 401 or "Integration" in message:
            cure = "Check GITHUB_APP_ID, and that GITHUB_PRIVATE_KEY is one that this App's settings still list."
            return fault(f"GitHub does not accept this key for this App ({answer}).", cure)
        return fault(f"{settings.api_url} answers {answer}.", check_address)
    except ProxyError:
        cure = "Check HTTPS_PROXY and HTTP_PROXY, with any login in them, or name GitHub's host in NO_PROXY."
        return fault(f"The proxy does not lead to {settings.api_url}.", cure)
    except SSLError:
        cure = "If a private authority signed its certificate, set SSL_CERT_FILE to a file with that authority's own."
        return fault(f"No trusted connection to {settings.api_url} can be made.", cure)
    except Exception as error:  # PyGithub passes on whatever its HTTP client and JSON parser raise
        return fault(f"{settings.api_url} gives no usable answer ({type(error).__name__}).", check_address)
    if not isinstance(app, dict) or not {"id", "slug"} <= app.keys():
        return fault(f"{settings.api_url} does not answer as GitHub's API does.", check_address)
    return app


def _settings_page(app: Json, web_url: str) -> str:
    owner = app.get("owner") or {}
    prefix = f"/organizations/{owner['login']}" if owner.get("type") == "Organization" else ""
    return f"{web_url}{prefix}/settings/apps/{app['slug']}"


def _check_permissions(app: Json, page: str) -> Iterator[Finding]:
    if missing := missing_permissions(app["permissions"]):
        needs = ", ".join(f"{PERMISSIONS[name]} on {name}" for name in missing)
        yield fault(
            f"The App lacks {needs}.", f"Grant that at {page}/permissions, then accept it in each installation."
        )
    else:
        yield ok("The App has all that it needs.")


def _check_events(app: Json, page: str) -> Iterator[Finding]:
    if missing := [event for event in EVENTS if event not in app["events"]]:
        yield fault(f"The App is not subscribed to {', '.join(missing)}.", f"Subscribe at {page}/permissions")
    else:
        yield ok("The App is subscribed to all that it needs.")


def _check_webhook(github: GithubIntegration, settings: Settings, page: str) -> Iterator[Finding]:
    try:
        hook = _get(github, "/app/hook/config")
    except GithubException as error:
        if error.status != 404:
            raise
        hook = {}
    url, wanted = hook.get("url"), f"{settings.public_url or 'https://YOUR-SERVER'}/webhook"
    set_address = f"Set the webhook URL to {wanted} at {page}"
    if not url:
        yield fault("The App has no active webhook.", set_address)
        return
    if not github_can_reach(url, settings.web_url):
        yield fault(f"GitHub cannot reach {url}.", f"Set the webhook URL to a public address or a tunnel at {page}")
    elif not url.endswith("/webhook") or (settings.public_url and url != wanted):
        yield warning(f"Deliveries go to {url}, which is right only if that forwards them here.", set_address)
    else:
        yield ok(f"Deliveries go to {url}.")
    if not hook.get("secret"):
        yield fault("GitHub signs no delivery, so all are refused.", f"Enter GITHUB_WEBHOOK_SECRET's value at {page}")
    else:
        for delivery in _get(github, "/app/hook/deliveries", per_page=1):
            yield _judge_delivery(delivery, page)


def _judge_delivery(delivery: Json, page: str) -> Finding:
    """The finding for the App's latest delivery.

    GitHub never shows the secret again, so a refused delivery is the only sign of a wrong one.
    """
    latest, status = f"The latest delivery, at {delivery['delivered_at']},", delivery["status_code"]
    if status == 401:
        cure = f"Make GITHUB_WEBHOOK_SECRET equal the secret at {page}, then redeliver it under Advanced."
        return fault(f"{latest} was refused for its signature.", cure)
    if not 200 <= status < 300:
        cure = "Check that the server runs at that address. It asks for missed deliveries when it starts."
        return warning(f"{latest} failed ({delivery['status']}).", cure)
    return ok(f"{latest} arrived.")
