"""Find a test's file in the repository, although its runner prints only the end of a path, a class or a package."""

import re

from bot.failures.model import Failure

_JVM_SOURCE = re.compile(r"(?P<stem>.+)\.(?:java|kt|groovy|scala)")
# shop.cart.CartTest, before a nested class or a method
_JVM_CLASS = re.compile(r"(?:[a-z_]\w*\.)*[A-Z]\w*")


def is_file_of(path: str, failure: Failure) -> bool:
    """Whether the file at this path from the repository's root may hold the test. It can be true of several files."""
    if path.endswith("_test.go") and failure.name.startswith(("Test", "Example", "Benchmark", "Fuzz")):
        folder, _, name = path.rpartition("/")
        package = failure.family.rpartition(".")[0]
        is_package = _ends_with(package, folder) or _ends_with(folder, package)
        return is_package and (not failure.file or _ends_with(failure.file, name))
    if failure.file and _ends_with(path, failure.file):
        return True
    source, owner = _JVM_SOURCE.fullmatch(path), _JVM_CLASS.match(failure.family)
    return bool(source and owner and _ends_with(source["stem"], owner[0].replace(".", "/")))


def _ends_with(path: str, ending: str) -> bool:
    return f"/{path}".endswith(f"/{ending}")
