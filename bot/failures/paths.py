"""Turns a path on a CI machine into the path in the repository."""

import re

from bot.failures.lazy_regex import regex

_CHECKOUT = regex(
    r"(?:/(?:work|_work|__w)|^[A-Z]:/a)/([^/]+)/\1/"  # GitHub Actions
    r"|/travis/build/[^/]+/[^/]+/"
    r"|^/github/workspace/"
    r"|/workspace/[^/]+/"  # Jenkins
    r"|^/(?:home/circleci|root)/(?:project|repo)/"
    r"|(?:/work|/_work|^[A-Z]:/a)/\d+/s/"  # Azure Pipelines
    r"|/buildkite(?:-agent)?/builds/[^/]+/[^/]+/[^/]+/"
    r"|^/builds/[^/]+/[^/]+/"  # GitLab
    r"|/src/github\.com/[^/]+/[^/]+/"
)
_OUTSIDE = regex(r"^(?:/|[A-Za-z]:/|\.\./|<)|(?:^|/)(?:site-packages|dist-packages|node_modules)/")


def repository_path(path: str) -> str | None:
    """The path from the repository's root, or None if it lies outside or that cannot be told."""
    path = re.sub(r"^(?:file://|webpack://[^/]*/)", "", path.strip()).replace("\\", "/")
    if _OUTSIDE.match(path) and (checkout := _CHECKOUT.search(path)):
        path = path[checkout.end() :]
    path = path.removeprefix("./")
    return path if path and not _OUTSIDE.search(path) else None


class Folders:
    """Where in the repository the log's commands run, as far as the log has said."""

    def __init__(self) -> None:
        self.checkouts: list[str] = []
        """The absolute paths that the log says were checked out, with a slash at the end."""
        self.of_scripts: dict[object, str] = {}
        """The folder of the npm script that is running, by the tags on its lines."""

    def from_root(self, folder: str) -> str:
        """This absolute folder as a path from the repository's root. Empty for the root, and if that is not known."""
        folder = folder.replace("\\", "/").rstrip("/") + "/"
        root = max((root for root in self.checkouts if folder.startswith(root)), key=len, default=None)
        return ((repository_path(folder) or "") if root is None else folder.removeprefix(root)).rstrip("/")
