"""Claims written out for people, and read back for the quarantine."""

import re
from collections.abc import Iterator, Sequence

from bot.failures.model import Failure
from bot.matching.descriptions import description
from bot.matching.evidence import fits_test
from bot.matching.model import BY_ERROR, Claim, Profile
from bot.matching.names import is_class, is_common, is_file, names_in, parts_of
from bot.matching.subjects import identify
from bot.matching.vocabulary import without_filler

_ALL_OF = "::*"


def spelled(claim: Claim) -> str:
    """Such as `tests/test_io.py::test_read`, `BrokerTest.restarts` or `cart_spec.rb cart adds an item`."""
    if claim.kind == "family":
        return f"{'/'.join(claim.owners)} › {claim.text}" if claim.owners else claim.text
    if claim.kind == "id":
        return claim.text
    if claim.kind == "description":
        return f"{'/'.join(claim.owners)} {claim.text}".strip()
    parts = [*claim.owners, claim.text]
    files = [index + 1 for index, part in enumerate(parts) if is_file(part)]
    if files:
        text = "::".join(["/".join(parts[: files[0]]), *parts[files[0] :]])
    else:
        text = ("/" if claim.text.startswith("test-") else ".").join(parts)
    if claim.tags and is_common(claim.text):
        text = f"[{' '.join(claim.tags)}] {text}"
    return text + {"prefix": "*", "line": f":{claim.detail}"}.get(claim.kind, "")


def code_span(text: str) -> str:
    text = " ".join(text.split())
    text = text if len(text) <= 200 else f"…{text[-199:]}"
    fence = "`" * (max(map(len, re.findall(r"`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def claimed_tests(profile: Profile) -> tuple[str, ...]:
    """The tests, classes and files that a quarantine would cover. Strangers' remarks add none."""
    claims = [
        claim for claim in profile.claims if claim.trusted and not claim.twins_only and claim.kind not in BY_ERROR
    ]
    sure = [claim for claim in claims if claim.certain or (claim.kind == "group" and not is_class(claim.text))]
    about_an_error = any(claim.kind in BY_ERROR and claim.place != "title" for claim in profile.claims)
    guesses = [] if about_an_error else _best_guess([claim for claim in claims if claim.place == "title"])
    return tuple(dict.fromkeys(spelled(claim) + _ALL_OF * (claim.kind == "group") for claim in sure or guesses))


def covers(claimed: Sequence[str], failure: Failure) -> bool:
    """Whether names from `claimed_tests` cover this failure. Its error plays no part."""
    test = identify(failure)
    return any(
        name == spelled(test.as_family())
        or fits_test(Claim("family", name), test)
        or (not _another_pytest_id(name, failure) and any(fits_test(claim, test) for claim in _read_back(name)))
        for name in claimed
    )


def _best_guess(titled: Sequence[Claim]) -> list[Claim]:
    """A title without a sure name is the test's description if it is long, and else holds its name."""
    lengths = {claim: len(without_filler(claim.text.split())) for claim in titled if claim.kind == "description"}
    longest = sorted(lengths, key=lambda claim: (-lengths[claim], len(claim.text)))[:1]
    names = [claim for claim in titled if claim.kind == "name"]
    ids = [claim for claim in titled if claim.kind == "id" and " " not in claim.text]
    is_sentence = longest and not ids and all(lengths[longest[0]] > len(name.owners) + 2 for name in names)
    return longest if is_sentence else names or ids


def _another_pytest_id(name: str, failure: Failure) -> bool:
    """`test_a.py::test_x` does not quarantine `test_a.py::TestB::test_x`."""
    _, is_id, inside = name.partition(".py::")
    return bool(is_id) and not name.endswith("*") and failure.family.partition(".py::")[2] not in ("", inside)


def _read_back(name: str) -> Iterator[Claim]:
    """The reverse of `spelled`. A family in the runner's own words gives nothing here, so it covers only itself."""
    tagged = re.fullmatch(r"\[([\w ]+)\] (\S+)", name)
    tags, name = (tuple(tagged[1].split()), tagged[2]) if tagged else ((), name)
    parts = parts_of(name.removesuffix(_ALL_OF))
    if " " in name:
        yield from (claim for claim in description(name, certain=True) if spelled(claim) == name)
    elif parts and not name.endswith(_ALL_OF) and re.search(r"\*$|\.\w+:\d+$", name):
        yield from (claim for claim in names_in(name) if claim.kind in ("prefix", "line"))
    elif parts:
        if not name.endswith(_ALL_OF):
            yield Claim("name", parts[-1], tuple(parts[:-1]), tags=tags)
        if name.endswith(_ALL_OF) or is_class(parts[-1]):
            yield Claim("group", parts[-1], tuple(parts[:-1]), tags=tags)
