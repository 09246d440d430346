"""The App, its installations and deliveries, and whoever holds a token."""

import secrets
from datetime import UTC, datetime

from tests.fakes.github.clock import timestamp
from tests.fakes.github.routes.call import Refusal, found, reply
from tests.fakes.github.routes.dispatch import endpoint
from tests.fakes.github.shapes import account, fill


@endpoint("GET /app", credentials="jwt")
def get_app(call):
    return call.github.app.json() | {"installations_count": len(call.github.installations)}


@endpoint("GET /app/installations", credentials="jwt")
def list_installations(call):
    return call.page(call.github.installations)


@endpoint(r"GET /app/installations/{id:\d+}", credentials="jwt")
def get_installation(call):
    return call.by_id(call.github.installations).json()


@endpoint("GET ~/installation", credentials="jwt")
def get_repository_installation(call):
    return found(call.repo.installation).json()


@endpoint(r"POST /app/installations/{id:\d+}/access_tokens", credentials="jwt")
def create_token(call):
    installation = call.by_id(call.github.installations)
    if installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    token = installation.new_token()
    expiry = timestamp(datetime.fromtimestamp(token.expires, UTC))
    return reply({"token": token.value, "expires_at": expiry, "permissions": installation.permissions}, 201)


@endpoint("GET /installation/repositories")
def list_installed_repositories(call):
    if not call.token.installation:
        raise Refusal(403, "You must authenticate with an installation access token")
    return call.page(call.token.installation.repos, key="repositories")


@endpoint("GET /app/hook/config", credentials="jwt")
def get_hook_config(call):
    return {"url": call.github.webhooks.url, "content_type": "json", "secret": "********", "insecure_ssl": "0"}


@endpoint("GET /app/hook/deliveries", credentials="jwt")
def list_deliveries(call):
    cursor = float(call.query.get("cursor", "v1_inf").removeprefix("v1_"))
    older = [delivery for delivery in reversed(call.github.webhooks.deliveries) if delivery.id < cursor]
    page = older[: call.page_size]
    headers = {"Link": call.link("next", cursor=f"v1_{page[-1].id}")} if len(older) > len(page) else None
    return reply([delivery.json() for delivery in page], headers=headers)


@endpoint(r"POST /app/hook/deliveries/{id:\d+}/attempts", credentials="jwt")
def redeliver(call):
    call.github.webhooks.repeat([call.by_id(call.github.webhooks.deliveries)])
    return reply({}, 202)


@endpoint("POST /app-manifests/{code}/conversions", credentials=None)
def convert_manifest(call):
    github = call.github
    if call["code"] not in github.manifest_codes:
        raise Refusal(404, "Not Found")
    github.manifest_codes.remove(call["code"])
    credentials = {"pem": github.app.pem, "webhook_secret": github.webhooks.secret}
    return reply(github.app.json() | credentials | {"client_secret": secrets.token_hex(20)}, 201)


@endpoint("GET /user")
def get_user(call):
    if call.token.installation:
        raise Refusal(403, "Resource not accessible by integration")
    return {
        **account(call.github, call.actor),
        **fill("name company blog location email hireable bio", None),
        **fill("public_repos public_gists followers following", 0),
        **fill("created_at updated_at", timestamp(call.github.app.created_at)),
    }


@endpoint("GET /rate_limit")
def get_rate_limit(call):
    quota = call.token.quota.json()
    return {"rate": quota, "resources": fill("core search", quota)}
