"""From a path on a CI machine to the path in the repository."""

import re

_CHECKOUT = re.compile(
    r"(?:/(?:work|_work|__w)|^[A-Z]:/a)/([^/]+)/\1/"  # GitHub Actions
    r"|/travis/build/[^/]+/[^/]+/"
    r"|^/github/workspace/"
    r"|/workspace/[^/]+/"  # Jenkins
    r"|^/(?:home/circleci|root)/(?:project|repo)/"
    r"|(?:/work|/_work|^[A-Z]:/a)/\d+/s/"  # Azure Pipelines
    r"|/buildkite(?:-agent)?/builds/[^/]+/[^/]+/[^/]+/"
    r"|/src/github\.com/[^/]+/[^/]+/"
)
_OUTSIDE = re.compile(r"^(?:/|[A-Za-z]:/|\.\./|<)|(?:^|/)(?:site-packages|dist-packages|node_modules)/")


def repository_path(path: str) -> str | None:
    """The path from the repository's root, or None if it lies outside or that cannot be told."""
    path = path.strip().removeprefix("file://").replace("\\", "/")
    if _OUTSIDE.match(path) and (checkout := _CHECKOUT.search(path)):
        path = path[checkout.end() :]
    path = path.removeprefix("./")
    return path if path and not _OUTSIDE.search(path) else None
