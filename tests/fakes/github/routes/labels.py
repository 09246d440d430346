"""Labels, of a repository and on an issue."""

from tests.fakes.github.routes.call import Refusal, found, invalid, reply
from tests.fakes.github.routes.dispatch import endpoint
from tests.fakes.github.routes.issues import ISSUE, LABEL_NAME_LIMIT, numbered_issue, replace_labels, requested_labels


@endpoint("GET ~/labels", permission="issues")
def list_labels(call):
    return call.page(call.repo.labels)


@endpoint("GET ~/labels/{label:[^/]+}", permission="issues")
def get_label(call):
    return found(call.repo.find_label(call["label"])).json()


@endpoint("POST ~/labels", permission="issues")
def create_label(call):
    name, description = call.text("name", LABEL_NAME_LIMIT, required=True), call.text("description", 100)
    if call.repo.find_label(name):
        raise invalid("name", "already_exists")
    label = call.repo.label(name, color=call.body.get("color", "ededed"), description=description, by=call.actor)
    return reply(label.json(), 201)


@endpoint(f"GET {ISSUE}/labels", permission="issues")
def list_issue_labels(call):
    return call.page(numbered_issue(call).applied_labels)


@endpoint(f"POST {ISSUE}/labels", permission="issues")
def add_issue_labels(call):
    issue = numbered_issue(call)
    issue.add_labels(*requested_labels(call), by=call.actor)
    return issue.json()["labels"]


@endpoint(f"PUT {ISSUE}/labels", permission="issues")
def set_issue_labels(call):
    replace_labels(call, issue := numbered_issue(call))
    return issue.json()["labels"]


@endpoint(f"DELETE {ISSUE}/labels/{{label:[^/]+}}", permission="issues")
def remove_issue_label(call):
    issue = numbered_issue(call)
    if call.repo.find_label(call["label"]) not in issue.applied_labels:
        raise Refusal(404, "Label does not exist")
    issue.remove_label(call["label"], by=call.actor)
    return issue.json()["labels"]
