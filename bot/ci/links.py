"""Parses the links on statuses and checks. They are anyone's text, so only ids on a listed server are taken."""

from dataclasses import dataclass
from urllib.parse import urlsplit

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
NUMBER = r"[0-9]{1,19}"
# One part of a path that means nothing but itself: no `..`, and no escape other than for a space.
SEGMENT = r"(?!\.+(?:/|$))(?:[A-Za-z0-9_.~-]|%20){1,200}"


@dataclass(frozen=True, slots=True)
class BuildLink:
    project: str
    """The path under which the service keeps this build."""
    build: str
    job: str = ""
    """The job's id. Empty if the link is to the whole build."""


def path_below(root: str, link: str) -> str | None:
    """The link's path below this address, if it points there. Its scheme does not matter."""
    try:
        server, url = urlsplit(root), urlsplit(link.strip())
        same_server = (url.hostname, url.port or server.port) == (server.hostname, server.port) and url.username is None
    except ValueError:
        return None
    if same_server and url.scheme in ("http", "https") and url.path.startswith(server.path + "/"):
        return url.path.removeprefix(server.path)
    return None


def origin_of(address: str) -> str:
    """The scheme and the host of a configured address."""
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc}"
