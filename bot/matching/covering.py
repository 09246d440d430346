"""What a quarantine covers: claims written out as plain text, and read back. Markers store that text.

An entry is one of these:
- `store › tests::roundtrip`: that test in that crate, file or folder, and not where the scope is unknown.
- `CartTest.adds`, or `./wal.TestOpen` in that very Go package: that test.
- `test_cart.py::*`: a whole file or class.
- `"cart adds an item" in cart_spec.rb`: the test that a pasted log describes so.
- `any test called "cart adds an item"`: words from the issue that may be a test's description.
- `any script called wallet_send`: a script or program of that name, and no test function.
"""

import re
from collections.abc import Iterator, Sequence

from bot.failures.model import Failure, TestId
from bot.matching.failed_test import FailedTest, fits_test, identify, paths_agree
from bot.matching.names import is_file, parts_of
from bot.matching.thread_profile import BY_ERROR, Claim, Kind, Profile

_GUESS = "any test called "
_SCRIPT = "any script called "
_KINDS: dict[str, Kind] = {"": "name", "::*": "group", "*": "prefix"}
# any test called "cart adds an item" in cart_spec.rb
_DESCRIPTION = re.compile(rf'(?P<guess>{_GUESS})?"(?P<text>[\w ]+)"(?: in (?P<path>\S+))?')
# [scala] MathTest.test_sum, test_cart.py::*, cart_spec.rb:7
_IDENTIFIER = re.compile(r"(?:\[(?P<tags>[\w ]+)\] )?(?P<path>\S+?)(?P<ending>::\*|\*|:\d+|)")


def claimed_tests(profile: Profile) -> tuple[str, ...]:
    """The tests, classes and files that the thread names, the surest first. Strangers' remarks add none."""
    claims = (claim for claim in profile.claims if claim.trusted and not claim.twins_only)
    return tuple(dict.fromkeys(_quarantine_entry(claim) for claim in claims if claim.kind not in BY_ERROR))


def covers(claimed: Sequence[str], failure: Failure, *, exact: bool = False) -> bool:
    """Whether entries from `claimed_tests`, or of the form `str(TestId)`, cover this failure. Its error plays no part.

    An entry with a scope covers that test only. One without, such as `TestOpen`, reads the same as a person's
    abbreviation and covers as much, unless the caller knows that the entries are `exact` ids.
    """
    claims = (claim for entry in claimed for claim in _claims_of_entry(entry, identify(failure)))
    return str(failure.id) in claimed or (not exact and any(fits_test(claim, identify(failure)) for claim in claims))


def claim_as_text(claim: Claim) -> str:
    """Write a claim as text, such as `tests/test_io.py::test_read` or `"cart adds an item" in cart_spec.rb`."""
    path = "/".join(claim.owners)
    if claim.kind in ("family", "id"):
        return str(TestId(claim.text, claim.detail or path))
    if claim.kind == "description":
        return f'{"" if claim.certain else _GUESS}"{claim.text}"' + (f" in {path}" if path else "")
    parts = [*claim.owners, claim.text]
    if files := [index + 1 for index, part in enumerate(parts) if is_file(part)]:
        text = "::".join(["/".join(parts[: files[0]]), *parts[files[0] :]])
    else:
        text = "/".join(parts) if claim.text.startswith("test-") else ".".join(parts)
    tags = f"[{' '.join(claim.tags)}] " if claim.tags else ""
    return tags + text + {"prefix": "*", "line": f":{claim.detail}"}.get(claim.kind, "")


def _quarantine_entry(claim: Claim) -> str:
    """A claim as an entry of a quarantine's list."""
    if claim.kind == "family" and re.fullmatch(r"(?:[a-z]\w*\.)?Test\w*", claim_as_text(claim)):
        return f"./{claim.text}"  # Without the path, it would read back as that name in any Go package.
    if claim.kind == "script":
        return _SCRIPT + claim.text
    return claim_as_text(claim) + ("::*" if claim.kind == "group" else "")


def _claims_of_entry(entry: str, test: FailedTest) -> Iterator[Claim]:
    """The claims that would be written as this quarantine entry. An id in a runner's spelling covers only itself."""
    scope, _, family = entry.partition(" › ")
    if not is_file(scope.rpartition("/")[2]):
        yield from (Claim("family", entry), Claim("id", entry))
    elif test.path and paths_agree(parts_of(scope), test.path):  # Unlike a match, this needs the file to be known.
        yield Claim("family", family)
    if entry.startswith(_SCRIPT):
        yield Claim("script", entry.removeprefix(_SCRIPT))
    elif found := _DESCRIPTION.fullmatch(entry):
        yield Claim("description", found["text"], tuple(parts_of(found["path"] or "")), certain=not found["guess"])
    elif (found := _IDENTIFIER.fullmatch(entry)) and (parts := parts_of(found["path"])):
        kind, tags = _KINDS.get(found["ending"], "line"), tuple((found["tags"] or "").split())
        claim = Claim(kind, parts[-1], tuple(parts[:-1]), found["ending"].strip(":*"), tags)
        if _quarantine_entry(claim) == entry:
            yield claim
