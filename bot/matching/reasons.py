"""The one sentence that says why a thread matches."""

from bot.matching.agreement import Agreement, Comparison
from bot.matching.covering import claim_as_text
from bot.matching.thread_profile import Basis, Claim

_PLACES = {"title": "the title", "body": "the opening post", "comment": "a comment"}
_ENDINGS = {"test": "", "group": ", which covers this test", "error": ", where this failed with the same error"}
_MAX_SPAN = 200


def reason_for(claim: Claim, basis: Basis, decisive: Comparison | None = None) -> str:
    """Say what the thread claims and where, and how it agrees with the failure if that was `decisive`."""
    place = _PLACES[claim.place]
    # A description's file, and the owners of a title's name, may have come from elsewhere in the thread.
    as_written = claim.kind == "description" or (claim.kind, claim.place, basis) == ("name", "title", "test")
    name = code_span(claim.text if as_written else claim_as_text(claim))
    reason = {
        "family": f"it was opened for {name}",
        "signature": "it was opened for this error",
        "error": f"{place} quotes the same error",
        "command": f"{place} names {name}, which hit trouble with the machine or the network here",
    }.get(claim.kind, f"{place} names {name}{_ENDINGS[basis]}")
    if basis == "error" or decisive is None or decisive.agreement != Agreement.SAME:
        return reason
    return f"{reason}, and the thread {'shows the same failing line' if decisive.by_line else 'quotes the same error'}"


def code_span(text: str) -> str:
    return f"`{' '.join(text.replace('`', ' ').split())[-_MAX_SPAN:]}`"
