"""Check runs and commit statuses."""

from tests.fakes.github.routes.call import invalid, limited, reply
from tests.fakes.github.routes.code import named_commit
from tests.fakes.github.routes.dispatch import endpoint

CHECK_RUN = r"~/check-runs/{id:\d+}"


@endpoint("POST ~/check-runs", permission="checks")
def create_check_run(call):
    if not (commit := call.repo.commits.get(call.body.get("head_sha"))):
        raise invalid("head_sha", "invalid")
    output = call.body.get("output", {})
    for field in ("summary", "text"):
        limited(field, output.get(field), 65535)
    if len(annotations := output.get("annotations", [])) > 50:
        raise invalid("annotations", "custom", message="Only 50 annotations are allowed")
    details = {key: call.body[key] for key in ("details_url", "external_id") if key in call.body}
    details |= {"app": call.github.app, "output": output, "annotations": annotations}
    name = call.text("name", 255, required=True)
    return reply(call.repo.add_check(commit, name, call.body.get("conclusion"), **details).json(), 201)


@endpoint(f"GET {CHECK_RUN}", permission="checks")
def get_check_run(call):
    return call.by_id(call.repo.check_runs).json()


@endpoint(f"GET {CHECK_RUN}/annotations", permission="checks")
def list_annotations(call):
    return call.page(call.by_id(call.repo.check_runs).annotations_json(), dict)


@endpoint("GET ~/commits/{ref:.+}/check-runs", permission="checks")
def list_check_runs(call):
    commit = named_commit(call)
    checks = [check for check in call.repo.check_runs if check.commit is commit]
    if call.query.get("filter", "latest") == "latest":
        checks = {(check.suite_id, check.name): check for check in checks}.values()
    checks = call.filtered(checks, check_name=lambda c: c.name, status=lambda c: c.status, app_id=lambda c: c.app.id)
    return call.page(checks[::-1], key="check_runs")


def _statuses(call):
    commit = named_commit(call)
    return [status for status in call.repo.statuses if status.commit is commit]


@endpoint("GET ~/statuses/{ref:.+}", permission="statuses")
@endpoint("GET ~/commits/{ref:.+}/statuses", permission="statuses")
def list_statuses(call):
    return call.page(_statuses(call)[::-1])


@endpoint("GET ~/commits/{ref:.+}/status", permission="statuses")
def get_combined_status(call):
    commit, latest = named_commit(call), {status.context.lower(): status for status in _statuses(call)}.values()
    states = {status.state for status in latest}
    return {
        "state": "failure" if states & {"error", "failure"} else "success" if states == {"success"} else "pending",
        "statuses": [status.json() for status in latest],
        "total_count": len(latest),
        "sha": commit.sha,
        "repository": call.repo.json(),
        "commit_url": commit.pointer()["url"],
        "url": f"{commit.pointer()['url']}/status",
    }
