"""Whether GitHub could deliver a webhook to an address, as far as its spelling tells."""

from ipaddress import ip_address
from urllib.parse import urlsplit

_PRIVATE_SUFFIXES = (".local", ".internal", ".lan", ".home.arpa")


def github_can_reach(url: str, web_url: str) -> bool:
    """Whether this GitHub could deliver webhooks to `url`.

    Enterprise Server may share a private network with the bot. No GitHub accepts a loopback address.
    """
    host = urlsplit(url).hostname or ""
    on_the_internet = web_url == "https://github.com" or web_url.endswith(".ghe.com")
    try:
        address = ip_address(host)
    except ValueError:
        is_local = f".{host}".endswith(".localhost")
        is_private = "." not in host or host.endswith(_PRIVATE_SUFFIXES)
    else:
        is_local = address.is_loopback or address.is_unspecified
        is_private = not address.is_global
    return not is_local and not (is_private and on_the_internet)
