"""Issues and their assignees."""

import re
from datetime import timedelta

from aiohttp import web

from tests.fakes.github.pulls import Pull
from tests.fakes.github.routes.call import Refusal, found, invalid, limited, reply
from tests.fakes.github.routes.dispatch import endpoint

ISSUE = r"~/issues/{number:\d+}"
TITLE_LIMIT, BODY_LIMIT, LABEL_NAME_LIMIT, LABELS_LIMIT = 256, 65536, 50, 100
STATE_REASONS = ("completed", "not_planned", "duplicate", "reopened", None)
ISSUES_DISABLED = "Issues are disabled for this repo"


def visible_issues(repo):
    present = [issue for issue in repo.issues.values() if not issue.deleted and not issue.moved_to]
    return [issue for issue in present if repo.has_issues or isinstance(issue, Pull)]


def numbered_issue(call):
    issue = found(call.repo.issues.get(int(call["number"])))
    if issue.deleted:
        raise Refusal(410, "This issue was deleted")
    if not call.repo.has_issues and not isinstance(issue, Pull):
        raise Refusal(410, ISSUES_DISABLED)
    if issue.moved_to:
        rest = str(call.request.rel_url).partition(f"/issues/{issue.number}")[2]
        raise Refusal(301, "Moved Permanently", location=issue.moved_to.url + rest)
    return issue


def requested_labels(call):
    labels = call.body if isinstance(call.body, list) else call.body.get("labels", [])
    if len(labels) > LABELS_LIMIT:
        raise invalid("labels", "custom", message="Issues cannot have more than 100 labels")
    return [limited("name", label if isinstance(label, str) else label["name"], LABEL_NAME_LIMIT) for label in labels]


def replace_labels(call, issue):
    names = requested_labels(call)
    for name in issue.labels:
        if name.lower() not in map(str.lower, names):
            issue.remove_label(name, by=call.actor)
    issue.add_labels(*names, by=call.actor)


def _requested_assignees(call):
    logins = call.body.get("assignees", [])
    if strangers := [login for login in logins if login not in call.repo.roles]:
        raise invalid("assignees", "invalid", value=strangers[0])
    return logins


@endpoint("GET ~/issues", permission="issues")
def list_issues(call):
    labels = {name.strip().lower() for name in call.query.get("labels", "").split(",") if name}
    issues = call.in_state(call.filtered(visible_issues(call.repo), creator=lambda issue: issue.author))
    issues = [issue for issue in issues if labels <= set(map(str.lower, issue.labels))]
    return call.page(call.ordered(issues, "desc"), lambda issue: issue.rest_json())


@endpoint(f"GET {ISSUE}/events", permission="issues")
def list_events(call):
    return call.page(numbered_issue(call).events, lambda event: event)


@endpoint("GET /search/issues")
def search_issues(call):
    """Search one repository for one quoted phrase.

    As on GitHub, comments are searched too, and new texts are not found.
    """
    name, phrase = re.fullmatch(r'repo:(\S+) is:issue "([^"]{1,256})"', call.query["q"]).groups()
    indexed = call.github.clock.now() - timedelta(minutes=1)

    def holds_it(issue):
        texts = [issue.title, *(post.body or "" for post in [issue, *issue.comments] if post.created_at < indexed)]
        return issue.created_at < indexed and any(phrase.lower() in text.lower() for text in texts)

    issues = [issue for issue in visible_issues(call.github.find_repo(name)) if not isinstance(issue, Pull)]
    hits = list(filter(holds_it, issues))
    items = [issue.rest_json() | {"score": 1.0} for issue in hits[: call.page_size]]
    return {"total_count": len(hits), "incomplete_results": False, "search_type": "lexical", "items": items}


@endpoint("POST ~/issues", permission="issues")
def create_issue(call):
    if not call.repo.has_issues:
        raise Refusal(410, ISSUES_DISABLED)
    title, body = call.text("title", TITLE_LIMIT, required=True), call.text("body", BODY_LIMIT) or ""
    labels, assignees = requested_labels(call), _requested_assignees(call)
    issue = call.repo.open_issue(title, body, labels=labels, assignees=assignees, by=call.actor)
    issue.through_api = True
    return reply(issue.rest_json(), 201)


@endpoint(f"GET {ISSUE}", permission="issues")
def get_issue(call):
    return numbered_issue(call).rest_json()


@endpoint(f"PATCH {ISSUE}", permission="issues")
def update_issue(call):
    issue, assignees = numbered_issue(call), _requested_assignees(call)
    if call.body.get("state_reason") not in STATE_REASONS:
        raise invalid("state_reason", "invalid")
    issue.edit(title=call.text("title", TITLE_LIMIT), body=call.text("body", BODY_LIMIT), by=call.actor)
    issue.assign(*assignees, by=call.actor)
    if "labels" in call.body:
        replace_labels(call, issue)
    match issue.state, call.body.get("state"):
        case "open", "closed":
            issue.close(call.body.get("state_reason") or "completed", by=call.actor)
        case "closed", "open":
            issue.reopen(by=call.actor)
    return issue.rest_json()


@endpoint(f"POST {ISSUE}/assignees", permission="issues")
def add_assignees(call):
    issue = numbered_issue(call)
    issue.assign(*call.body.get("assignees", []), by=call.actor)
    return reply(issue.json(), 201)


@endpoint("GET ~/assignees/{login}", permission="issues")
def check_assignee(call):
    found(call.repo.roles.get(call["login"]))
    return web.Response(status=204)
