"""What a pull request's list of changed files says about a failure."""

import re
from collections.abc import Iterable

from bot.failures import Cause, Failure, is_file_of
from bot.model.pulls import Pull

# docs/guide.md, or LICENSE
_PROSE = re.compile(
    r"\.(md|markdown|rst|adoc|asciidoc)$|(^|/)(readme|licen[cs]e|notice|authors|changelog)(\.txt)?$", re.I
)
# docs/images/flow.png
_ILLUSTRATION = re.compile(r"(^|/)(docs?|documentation)/.*\.(png|jpe?g|gif|svg|webp|pdf)$", re.I)
# tests/fixtures/page.md
_IN_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|spec|fixtures|testdata|__snapshots__)/", re.I)
# test_cart.py, cart_test.go, cart.spec.ts or CartTests.cs
_NAMED_AS_TEST = re.compile(r"(^|/)test_[^/]*$|[._-](test|spec)\.\w+$|(Tests?|IT)\.\w+$")


def is_documentation(paths: Iterable[str]) -> bool:
    verdicts = [(_PROSE.search(path) or _ILLUSTRATION.search(path)) and not is_test_file(path) for path in paths]
    return bool(verdicts) and all(verdicts)


def is_test_file(path: str) -> bool:
    return bool(_IN_TEST_FOLDER.search(path) or _NAMED_AS_TEST.search(path))


def changes_its_file(pull: Pull | None, failure: Failure | Cause) -> bool:
    """Whether the pull request is known to change the file of the test that failed."""
    if pull is None or not isinstance(failure, Failure):
        return False
    return any(is_file_of(path, failure) for path in pull.files or ())
