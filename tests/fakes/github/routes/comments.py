"""Comments and reactions."""

from aiohttp import web

from tests.fakes.github.issues import REACTIONS
from tests.fakes.github.routes.call import Refusal, found, invalid, reply
from tests.fakes.github.routes.dispatch import endpoint
from tests.fakes.github.routes.issues import BODY_LIMIT, ISSUE, numbered_issue, visible_issues

COMMENT = r"~/issues/comments/{id:\d+}"


def _all_comments(repo):
    return [comment for issue in visible_issues(repo) for comment in issue.comments]


def _addressed_post(call):
    return call.by_id(_all_comments(call.repo)) if "id" in call.request.match_info else numbered_issue(call)


@endpoint("GET ~/issues/comments", permission="issues")
def list_repository_comments(call):
    return call.page(call.ordered(_all_comments(call.repo), "asc"))


@endpoint(f"GET {ISSUE}/comments", permission="issues")
def list_comments(call):
    """List an issue's comments, always oldest first: this endpoint takes `since`, but no `sort` or `direction`."""
    return call.page(sorted(call.ordered(numbered_issue(call).comments, "asc"), key=lambda comment: comment.id))


@endpoint(f"POST {ISSUE}/comments", permission="issues")
def create_comment(call):
    issue = numbered_issue(call)
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    if issue.full:
        raise Refusal(403, "Commenting is disabled on issues with more than 2500 comments")
    comment = issue.comment(call.text("body", BODY_LIMIT, required=True), by=call.actor)
    comment.through_api = True
    return reply(comment.json(), 201)


@endpoint(f"GET {COMMENT}", permission="issues")
def get_comment(call):
    return _addressed_post(call).json()


@endpoint(f"PATCH {COMMENT}", permission="issues")
def update_comment(call):
    comment = _addressed_post(call)
    comment.edit(call.text("body", BODY_LIMIT, required=True), by=call.actor)
    return comment.json()


@endpoint(f"DELETE {COMMENT}", permission="issues")
def delete_comment(call):
    _addressed_post(call).delete(by=call.actor)
    return web.Response(status=204)


@endpoint(f"GET {ISSUE}/reactions", permission="issues")
@endpoint(f"GET {COMMENT}/reactions", permission="issues")
def list_reactions(call):
    return call.page(call.filtered(_addressed_post(call).reacted.values(), content=lambda reaction: reaction.content))


@endpoint(f"POST {ISSUE}/reactions", permission="issues")
@endpoint(f"POST {COMMENT}/reactions", permission="issues")
def create_reaction(call):
    post, content = _addressed_post(call), call.body.get("content")
    if content not in REACTIONS:
        raise invalid("content", "invalid")
    status = 200 if (call.actor, content) in post.reacted else 201
    return reply(post.react(content, by=call.actor).json(), status)


@endpoint(rf"DELETE {COMMENT}/reactions/{{reaction:\d+}}", permission="issues")
def delete_reaction(call):
    reacted = _addressed_post(call).reacted
    del reacted[found(next((key for key, reaction in reacted.items() if reaction.id == int(call["reaction"])), None))]
    return web.Response(status=204)
