"""Claims written out for people, and read back for the quarantine."""

import re
from collections.abc import Iterator, Sequence

from bot.failures.model import Failure
from bot.matching.evidence import fits_test
from bot.matching.model import BY_ERROR, Claim, Kind, Profile
from bot.matching.names import is_file, is_set_apart, parts_of
from bot.matching.subjects import identify

_GUESS = "any test called "
_KINDS: dict[str, Kind] = {"": "name", "::*": "group", "*": "prefix"}
_DESCRIPTION = re.compile(rf'(?P<guess>{_GUESS})?"(?P<text>[\w ]+)"(?: in (?P<path>\S+))?')
_IDENTIFIER = re.compile(r"(?:\[(?P<tags>[\w ]+)\] )?(?P<path>\S+?)(?P<ending>::\*|\*|:\d+|)")


def spelled(claim: Claim) -> str:
    """Such as `tests/test_io.py::test_read`, `BrokerTest.restarts` or `"cart adds an item" in cart_spec.rb`."""
    path = "/".join(claim.owners)
    if claim.kind in ("family", "id"):
        return f"{path} › {claim.text}" if path else claim.text
    if claim.kind == "description":
        return f'{"" if claim.certain else _GUESS}"{claim.text}"' + (f" in {path}" if path else "")
    parts = [*claim.owners, claim.text]
    files = [index + 1 for index, part in enumerate(parts) if is_file(part)]
    if files:
        text = "::".join(["/".join(parts[: files[0]]), *parts[files[0] :]])
    else:
        text = "/".join(parts) if claim.text.startswith("test-") or is_file(".".join(parts)) else ".".join(parts)
    if is_set_apart(claim):
        text = f"[{' '.join(claim.tags)}] {text}"
    return text + {"prefix": "*", "line": f":{claim.detail}"}.get(claim.kind, "")


def code_span(text: str) -> str:
    text = " ".join(text.split())
    text = text if len(text) <= 200 else f"…{text[-199:]}"
    fence = "`" * (max(map(len, re.findall(r"`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def claimed_tests(profile: Profile) -> tuple[str, ...]:
    """The tests, classes and files that the thread matches, the surest first. Strangers' remarks add none."""
    claims = (claim for claim in profile.claims if claim.trusted and not claim.twins_only)
    return tuple(dict.fromkeys(_listed(claim) for claim in claims if claim.kind not in BY_ERROR))


def covers(claimed: Sequence[str], failure: Failure) -> bool:
    """Whether names from `claimed_tests` cover this failure. Its error plays no part."""
    test = identify(failure)
    return any(fits_test(claim, test) for name in claimed for claim in _read_back(name))


def _listed(claim: Claim) -> str:
    if claim.kind == "family" and re.fullmatch(r"(?:[a-z]\w*\.)?Test\w*", spelled(claim)):
        return f"./{claim.text}"  # Without the path, it would read back as that name in any Go package.
    return spelled(claim) + ("::*" if claim.kind == "group" else "")


def _read_back(name: str) -> Iterator[Claim]:
    """Each claim that `_listed` writes so. An id in a runner's own spelling covers only itself."""
    yield from (Claim("id", name), Claim("family", name))
    path, _, family = name.partition(" › ")
    if family and (parts := parts_of(path)) and is_file(parts[-1]):
        yield Claim("family", family, tuple(parts))
    if found := _DESCRIPTION.fullmatch(name):
        yield Claim("description", found["text"], tuple(parts_of(found["path"] or "")), certain=not found["guess"])
    elif (found := _IDENTIFIER.fullmatch(name)) and (parts := parts_of(found["path"])):
        kind, tags = _KINDS.get(found["ending"], "line"), tuple((found["tags"] or "").split())
        claim = Claim(kind, parts[-1], tuple(parts[:-1]), found["ending"][1:] if kind == "line" else "", tags)
        if _listed(claim) == name:
            yield claim
