"""Answering something once, however often the work is repeated."""

from functools import partial

from bot.errors import Refused
from bot.github.api import unless_gone
from bot.github.pacing import Urgency
from bot.messages.markdown import TEXT_LIMIT, shortened
from bot.messages.markers import Marker, marked, marker_in
from bot.work.mirror import absorb_comments
from bot.work.repository import Repository
from bot.work.writing import Deed, perform


async def has_answered(repo: Repository, thread: int, answers: str, since: float) -> bool:
    own = [comment for comment in await repo.api.comments_on(thread, since) if repo.identity.is_self(comment.user)]
    return any((marker := marker_in(comment.body or "")) and marker.answers == answers for comment in own)


async def has_thumbs_up(repo: Repository, thread: int, comment: int | None) -> bool:
    reactions = await unless_gone(repo.api.reactions(thread, comment)) or []
    return any(reaction.content == "+1" and repo.identity.is_self(reaction.user) for reaction in reactions)


async def reply_once(repo: Repository, thread: int, text: str, marker: Marker, since: float, urgency: Urgency) -> None:
    """`marker.answers` names what is answered, and `since` is when that was said."""
    try:
        if not await has_answered(repo, thread, marker.answers, since):
            body = marked(shortened(text, TEXT_LIMIT // 2), marker)
            deed = Deed("reply", thread, urgency, text=body)
            await perform(repo, deed, partial(repo.api.create_comment, thread, body), absorb_comments)
    except Refused as refusal:
        if not (refusal.is_gone or refusal.is_closed_to_comments):
            raise
