"""The fields that GitHub's schemas require and nobody reads."""

import zlib


def fill(names, value):
    return dict.fromkeys(names.split(), value)


def links(base, names):
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


def identity(kind, number):
    return {"id": number, "node_id": f"{kind}_{number}"}


def account(github, login):
    if login is None:
        return None
    kind = "Bot" if login.endswith("[bot]") else "Organization" if login in github.organizations else "User"
    url = f"{github.api_url}/users/{login}"
    return {
        **identity("U", zlib.crc32(login.encode())),
        **links(url, "avatar followers following gists starred subscriptions organizations repos events"),
        **links(url, "received_events"),
        "login": login,
        "type": kind,
        "url": url,
        "html_url": f"{github.origin}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }
