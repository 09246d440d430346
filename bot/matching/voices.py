"""One post as evidence: the tests and errors in it, who wrote it and where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.failures import Reading, read_text
from bot.matching.error_texts import bare_errors
from bot.matching.mentions import Mention, named_in_log, named_in_prose, said_in, stands_out
from bot.matching.model import Claim, Place, Remark
from bot.matching.posts import Post, read_post
from bot.matching.subjects import identify

MAX_LOGS = 20
MAX_PROSE_LINES = 500


@dataclass(frozen=True, slots=True)
class Voice:
    post: Post
    claims: tuple[Claim, ...]
    asides: tuple[Claim, ...]
    errors: tuple[str, ...]
    readings: tuple[Reading, ...]
    """What the log reader made of each of the post's logs."""
    place: Place
    remark: Remark

    def sign(self, claims: Iterable[Claim]) -> list[Claim]:
        authors, trusted = (self.remark.author,), self.remark.trusted
        return [replace(claim, place=self.place, authors=authors, trusted=trusted) for claim in claims]


def hear(remark: Remark, place: Place) -> Voice:
    post = read_post(remark.body)
    mentions: list[Mention] = []
    errors: list[str] = []
    readings: list[Reading] = []
    for lines in post.logs[:MAX_LOGS]:
        readings.append(reading := read_text("\n".join(lines)))
        mentions += [Mention(claim) for failure in reading.failures for claim in identify(failure).as_claims()]
        mentions += named_in_log(lines, understood=bool(reading.failures))
        errors += [failure.error for failure in reading.failures if failure.error] or bare_errors(lines)
    for line in post.headings:
        mentions += [Mention(claim) for claim in named_in_prose(line) if stands_out(claim)]
    for line in post.prose[:MAX_PROSE_LINES]:
        mentions += said_in(line)
    claims = tuple(dict.fromkeys(claim for claim, is_aside in mentions if not is_aside))
    asides = tuple(claim for claim, is_aside in mentions if is_aside)
    return Voice(post, claims, asides, tuple(errors), tuple(readings), place, remark)
