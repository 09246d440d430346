"""Builds profiles: from claims, from the failure that the bot opened an issue for, and from other profiles."""

from collections.abc import Iterable
from dataclasses import replace

from bot.failures.errors import is_distinctive, signature
from bot.failures.model import Cause, Failure
from bot.matching.error_texts import error_words
from bot.matching.keys import claim_keys
from bot.matching.model import Claim, Profile, RecordedError
from bot.matching.subjects import identify

MAX_CLAIMS = 300
MAX_ERRORS = 12
MAX_ERROR_LENGTH = 400
MAX_AUTHORS = 20

_PLACES = ("title", "body", "comment")


def build_profile(
    claims: Iterable[Claim], errors: Iterable[RecordedError], flaky_by: Iterable[str], duplicate_of: int | None
) -> Profile:
    """Joins what is said twice. Past the limits, the surest claims of the most trusted voices stay."""
    joined: dict[Claim, Claim] = {}
    for claim in sorted(claims, key=lambda claim: (not claim.trusted, not claim.certain, _PLACES.index(claim.place))):
        same = Claim(claim.kind, claim.text, claim.owners, claim.detail, claim.tags, twins_only=claim.twins_only)
        first = joined.get(same, claim)
        place = min(first.place, claim.place, key=_PLACES.index)
        joined[same] = replace(first, place=place, authors=_some((*first.authors, *claim.authors)))
    kept = tuple(joined.values())[:MAX_CLAIMS]
    recorded: dict[tuple[str, str], RecordedError] = {}
    for quoted in errors:
        error = quoted.error[:MAX_ERROR_LENGTH]
        if len(recorded) < MAX_ERRORS:
            recorded.setdefault((signature(error), quoted.author), RecordedError(error, quoted.author))
    return Profile(claim_keys(kept), tuple(recorded.values()), _some(flaky_by), duplicate_of, kept)


def profile_for(subject: Failure | Cause) -> Profile:
    """The profile of an issue that the bot opened. It has no authors: the bot's record is weighed apart."""
    if isinstance(subject, Failure):
        test = identify(subject)
        claims = [test.as_family()]
        claims += [replace(claim, detail="", twins_only=True) for claim in test.as_claims()]
    else:
        claims = [Claim("signature", signature(subject.error))]
        if is_distinctive(subject.error):
            claims.append(Claim("error", " ".join(error_words(subject.error))))
    return build_profile([replace(claim, place="title") for claim in claims], (), (), None)


def merge_profiles(*profiles: Profile) -> Profile:
    """Everything that any of them claims. The first that is a duplicate says of what."""
    return build_profile(
        [claim for profile in profiles for claim in profile.claims],
        [error for profile in profiles for error in profile.errors],
        [author for profile in profiles for author in profile.called_flaky_by],
        next((profile.duplicate_of for profile in profiles if profile.duplicate_of), None),
    )


def _some(authors: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(authors))[:MAX_AUTHORS]
