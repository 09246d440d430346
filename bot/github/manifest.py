"""The permissions and events that the App asks of GitHub."""

from collections.abc import Mapping

PERMISSIONS: Mapping[str, str] = {
    "actions": "write",
    "checks": "write",
    "issues": "write",
    "pull_requests": "write",
    "contents": "read",
    "metadata": "read",
    "statuses": "read",
}
# Installation events always arrive, and GitHub refuses a manifest that names them.
EVENTS = (
    "check_run",
    "status",
    "workflow_run",
    "issues",
    "issue_comment",
    "pull_request",
    "push",
    "label",
    "repository",
)
MAX_NAME_LENGTH = 34


def manifest(*, name: str, homepage: str, webhook_url: str, redirect_url: str) -> dict[str, object]:
    return {
        "name": name[:MAX_NAME_LENGTH],
        "description": "Takes a failed check to the issue that people already wrote about it.",
        "url": homepage,
        "hook_attributes": {"url": webhook_url, "active": True},
        "redirect_url": redirect_url,
        "public": False,
        "default_permissions": dict(PERMISSIONS),
        "default_events": list(EVENTS),
    }
