"""The fake GitHub's replies and webhooks fit the models generated from GitHub's OpenAPI description."""

import importlib
import math
import time
from datetime import timedelta

import aiohttp
import jwt
import pytest
from pydantic import TypeAdapter
from yarl import URL

from tests.fakes.github.routes.dispatch import ENDPOINTS
from tests.fakes.jenkins import LINK_SHAPES

# Imported inside the tests, since it is slow to load.
SCHEMAS = "githubkit_schemas.v2022_11_28"

FAILED_CASE = {"className": "a.CartTest", "name": "adds", "status": "FAILED", "errorDetails": "expected 2"}

# Each endpoint's model; brackets mark a list. None stands for no JSON.
REPLIES = {
    "GET /app": "Integration",
    "GET /app/installations": "[Installation]",
    "GET /app/installations/{installation}": "Installation",
    "GET ~/installation": "Installation",
    "POST /app/installations/{installation}/access_tokens": "InstallationToken",
    "GET /installation/repositories": "InstallationRepositoriesGetResponse200",
    "GET /app/hook/config": "WebhookConfig",
    "GET /app/hook/deliveries": "[HookDeliveryItem]",
    "POST /app/hook/deliveries/{delivery}/attempts": "AppHookDeliveriesDeliveryIdAttemptsPostResponse202",
    "POST /app-manifests/c0de/conversions": "AppManifestsCodeConversionsPostResponse201",
    "GET /user": "PublicUser",
    "GET /rate_limit": "RateLimitOverview",
    "GET ~": "FullRepository",
    "GET ~/collaborators/triager/permission": "RepositoryCollaboratorPermission",
    "GET ~/contents/README.md": "ContentFile",
    "GET ~/git/trees/main?recursive=1": "GitTree",
    "GET ~/commits": "[Commit]",
    "GET ~/commits/{sha}": "Commit",
    "GET ~/commits/{sha}/pulls": "[PullRequestSimple]",
    "GET ~/compare/main...{sha}": "CommitComparison",
    "GET ~/pulls": "[PullRequestSimple]",
    "GET ~/pulls/2": "PullRequest",
    "GET ~/pulls/2/files": "[DiffEntry]",
    "GET ~/pulls/2/commits": "[Commit]",
    "GET ~/issues": "[Issue]",
    "GET ~/issues/1": "Issue",
    "GET ~/issues/1/events": "[IssueEvent]",
    'GET /search/issues?q=repo:acme/widgets+is:issue+"Flaky"': "SearchIssuesGetResponse200",
    "POST ~/issues": "Issue",
    "PATCH ~/issues/1": "Issue",
    "POST ~/issues/1/assignees": "Issue",
    "GET ~/assignees/developer": None,
    "GET ~/issues/comments": "[IssueComment]",
    "GET ~/issues/1/comments": "[IssueComment]",
    "POST ~/issues/1/comments": "IssueComment",
    "GET ~/issues/comments/{comment}": "IssueComment",
    "PATCH ~/issues/comments/{comment}": "IssueComment",
    "POST ~/issues/1/reactions": "Reaction",
    "GET ~/issues/1/reactions": "[Reaction]",
    "POST ~/issues/comments/{comment}/reactions": "Reaction",
    "GET ~/issues/comments/{comment}/reactions": "[Reaction]",
    "DELETE ~/issues/comments/{comment}/reactions/{reaction}": None,
    "DELETE ~/issues/comments/{comment}": None,
    "POST ~/labels": "Label",
    "GET ~/labels": "[Label]",
    "GET ~/labels/area%2Fci": "Label",
    "PUT ~/issues/1/labels": "[Label]",
    "POST ~/issues/1/labels": "[Label]",
    "GET ~/issues/1/labels": "[Label]",
    "DELETE ~/issues/1/labels/Flaky": "[Label]",
    "POST ~/check-runs": "CheckRun",
    "GET ~/check-runs/{job}": "CheckRun",
    "GET ~/check-runs/{job}/annotations": "[CheckAnnotation]",
    "GET ~/commits/{sha}/check-runs": "ReposOwnerRepoCommitsRefCheckRunsGetResponse200",
    "GET ~/commits/{sha}/status": "CombinedCommitStatus",
    "GET ~/commits/{sha}/statuses": "[Status]",
    "GET ~/statuses/{sha}": "[Status]",
    "GET ~/actions/permissions": "ActionsRepositoryPermissions",
    "GET ~/actions/workflows/ci.yml": "Workflow",
    "GET ~/actions/workflows/ci.yml/runs": "ReposOwnerRepoActionsWorkflowsWorkflowIdRunsGetResponse200",
    "GET ~/actions/runs": "ReposOwnerRepoActionsRunsGetResponse200",
    "GET ~/actions/runs/{run}": "WorkflowRun",
    "GET ~/actions/runs/{run}/jobs": "ReposOwnerRepoActionsRunsRunIdJobsGetResponse200",
    "GET ~/actions/runs/{run}/attempts/1/jobs": "ReposOwnerRepoActionsRunsRunIdJobsGetResponse200",
    "GET ~/actions/runs/{run}/artifacts": "ReposOwnerRepoActionsRunsRunIdArtifactsGetResponse200",
    "GET ~/actions/jobs/{job}": "Job",
    "GET ~/actions/jobs/{job}/logs": None,
    "GET ~/actions/artifacts/{artifact}/zip": None,
    "GET ~/actions/artifacts?name=reports": "ReposOwnerRepoActionsArtifactsGetResponse200",
    "DELETE ~/actions/artifacts/{artifact}": None,
    "POST ~/actions/jobs/{job}/rerun": "EmptyObject",
    "POST ~/actions/runs/{second_run}/rerun": "EmptyObject",
    "POST ~/actions/runs/{third_run}/rerun-failed-jobs": "EmptyObject",
}


def app_jwt(app, **claims):
    now = int(time.time())
    return jwt.encode({"iss": str(app.id), "iat": now - 60, "exp": now + 540} | claims, app.pem, "RS256")


async def test_every_endpoint_answers_in_the_documented_shape(world):
    models = importlib.import_module(f"{SCHEMAS}.models")
    github, repo = world.github, world.repo
    github.webhooks.active = True
    github.manifest_codes.add("c0de")
    with world.ago(days=1):
        comment = repo.open_issue("Flaky", "It fails", labels=["Test"]).comment("Agreed")
    job = world.job("log", on=(pull := repo.open_pull()), annotations=[{"path": "a.py", "message": "boom"}])
    job.run.report()
    world.build("log", on=pull)
    await github.webhooks.delivered()
    names = {
        "installation": repo.installation.id,
        "delivery": github.webhooks.deliveries[0].id,
        "sha": pull.head.sha,
        "comment": comment.id,
        "reaction": comment.react("rocket").id,
        "job": job.id,
        "artifact": job.run.upload("reports", {"junit.xml": "<testsuite/>"}).id,
        "run": job.run.id,
        "second_run": world.job("log", on=repo.open_pull(fork=True)).run.id,
        "third_run": world.job("log", event="schedule").run.id,
    }
    body = {"title": "A", "body": "B", "name": "area/ci", "labels": ["Test", "Flaky"], "assignees": ["developer"]}
    body |= {"content": "+1", "head_sha": pull.head.sha, "conclusion": "success", "state": "closed"}
    as_app, as_person = app_jwt(github.app), github.personal_token("admin")
    as_installation = repo.installation.new_token().value

    assert len(REPLIES) == len(ENDPOINTS)
    for route, model in REPLIES.items():
        method, path = route.format(**names).replace("~", "/repos/acme/widgets").split()
        for_app = path.startswith("/app") or path.endswith("/installation")
        token = as_app if for_app else as_person if path.endswith(("/user", "/permissions")) else as_installation
        options = {"headers": {"Authorization": f"Bearer {token}"}, "json": None if method == "GET" else body}
        async with aiohttp.request(method, github.api_url + path, allow_redirects=False, **options) as response:
            assert response.ok, f"{route}: {await response.text()}"
            if model:
                shape = getattr(models, model.strip("[]"))
                parsed = TypeAdapter(list[shape] if "[" in model else shape).validate_json(await response.read())
                assert parsed != [], f"{route} listed nothing to check"


def live_through_everything(world):
    repo, other = world.repo, world.github.add_repo("acme/gadgets", private=True)
    for thread in (repo.open_issue("Flaky", labels=["Test"]), repo.open_pull()):
        thread.edit(title="Flakier", body="Much")
        thread.add_labels("Flaky")
        thread.remove_label("Flaky")
        thread.assign("developer")
        comment = thread.comment("Same here", by=world.github.app.login)
        comment.edit("Same here, twice")
        comment.delete()
        thread.lock()
        thread.lock(False)
        thread.close("not_planned")
        thread.reopen()
    repo.open_issue("Misplaced").transfer(other).delete()
    for pull in (repo.open_pull(), repo.open_pull(fork=True)):
        world.job("log", on=pull.push()).rerun("log", "success")
        world.job("log", on=pull.enqueue(), timed_out=True).run.report()
        world.build("log", None, on=pull, via="check").report_tests([FAILED_CASE])
        world.build("log", on=pull)
        repo.add_check(pull.merge(squash=False), "other", output={"title": "A", "summary": "B", "text": "C"})
    repo.label("Test").rename("Tests")
    repo.label("Tests").delete()
    repo.rename("sprockets")
    for setting in (True, False):
        repo.set_private(setting)
        repo.set_archived(setting)
    installation = repo.installation
    installation.remove(other)
    repo.delete()
    installation.suspend()
    installation.unsuspend()
    installation.uninstall()
    world.github.add_repo("someone/else")


async def test_every_webhook_has_the_documented_shape(world):
    namespace = importlib.import_module(f"{SCHEMAS}.webhooks").WebhookNamespace
    world.github.webhooks.active = True
    with world.github.webhooks.held() as deliveries:
        live_through_everything(world)

    assert {delivery.event for delivery in deliveries} == {
        *world.github.app.events,
        "installation",
        "installation_repositories",
    }
    for delivery in deliveries:
        namespace.parse(delivery.event, delivery.body)


@pytest.fixture
def api(world):
    token = world.repo.installation.new_token().value

    async def call(method, path, token=token, **options):
        url = path if "://" in path else world.github.api_url + path.replace("~", "/repos/acme/widgets")
        headers = {"Authorization": f"Bearer {token}"}
        async with aiohttp.request(method, url, headers=headers, allow_redirects=False, **options) as response:
            await response.read()
            return response

    return call


async def read(api, path, **options):
    return await (await api("GET", path, **options)).json()


async def test_bad_credentials_are_refused(world, api):
    for claims in [{"iss": "1"}, {"exp": int(time.time()) + 3600}, {"exp": int(time.time()) - 1}]:
        assert (await api("GET", "/app", app_jwt(world.github.app, **claims))).status == 401
    world.repo.installation.permissions["issues"] = "read"
    assert (await api("POST", "~/issues", json={"title": "A"})).status == 403
    world.github.tokens.clear()
    assert (await api("GET", "~")).status == 401


async def test_listings_filter_and_page_by_link(world, api):
    with world.ago(days=30):
        world.repo.open_issue("Old")
        world.job("log")
    for title in "ABC":
        world.repo.open_issue(title)
    since = (world.github.clock.now() - timedelta(days=1)).strftime("%Y-%m-%dT%H:%M:%SZ")

    first = await api("GET", f"~/issues?per_page=2&direction=asc&since={since}")
    last = await api("GET", str(first.links["next"]["url"]))

    assert [issue["title"] for issue in await first.json() + await last.json()] == ["A", "B", "C"]
    assert "next" not in last.links
    for condition, count in [(f">={since}", 0), (f"2020-01-01..{since[:10]}", 1)]:
        assert (await (await api("GET", f"~/actions/runs?created={condition}")).json())["total_count"] == count


async def test_threads_refuse_comments_as_on_github(world, api):
    locked, full, deleted, moved, ordinary = (world.repo.open_issue(title) for title in "ABCDE")
    locked.lock()
    full.full = True
    deleted.delete()
    moved.transfer(world.github.add_repo("acme/gadgets"))

    for issue, status in [(locked, 403), (full, 403), (deleted, 410), (moved, 301), (ordinary, 422)]:
        assert (await api("POST", f"{issue.url}/comments", json={"body": "x" * 65537})).status == status
    world.repo.rename("sprockets")
    assert [(await api(method, "~/issues")).status for method in ("GET", "POST")] == [301, 307]


async def test_a_log_comes_from_storage_which_refuses_credentials(world, api):
    job = world.job("first line\n")
    location = URL((await api("GET", f"~/actions/jobs/{job.id}/logs")).headers["Location"], encoded=True)

    async with aiohttp.request("GET", location) as response:
        assert "Z first line\n" in await response.text()
    assert (await api("GET", str(location))).status == 400


async def test_a_rerun_waits_for_the_run_and_repeats_only_what_failed(world, api):
    run = world.run()
    failed, passed = run.job("log"), run.job("log", "success", name="lint")
    assert (await api("POST", f"{run.url}/rerun-failed-jobs")).status == 403
    run.finish()
    assert (await api("POST", f"{run.url}/rerun-failed-jobs")).status == 201

    second = failed.rerun("log", "success")

    assert run.latest_jobs[0] == second
    assert second.attempt == 2
    assert run.conclusion == "success"
    old, copy = passed.job_json(), (await read(api, f"{run.url}/jobs"))["jobs"][1]
    changed = {key for key in old if old[key] != copy[key] and not key.endswith("url")}
    assert changed == {"id", "node_id", "run_attempt", "created_at"}
    assert copy["completed_at"] < copy["created_at"]


async def test_a_fault_strikes_before_or_after_the_request_takes_effect(world, api):
    world.github.fault("POST", "/issues$", 502)
    world.github.fault("POST", "/issues$", drop=True, after=True)

    assert (await api("POST", "~/issues", json={"title": "Lost"})).status == 502
    with pytest.raises(aiohttp.ClientError):
        await api("POST", "~/issues", json={"title": "Kept"})

    assert [issue.title for issue in world.opened] == ["Kept"]


async def test_a_dropped_delivery_can_be_requested_again(world, api):
    webhooks = world.github.webhooks
    webhooks.active = True
    with webhooks.dropped() as lost:
        world.repo.open_issue("Unheard")

    await api("POST", f"/app/hook/deliveries/{lost[0].id}/attempts", app_jwt(world.github.app))
    await webhooks.delivered()

    assert [(delivery.guid, delivery.redelivery) for delivery in webhooks.deliveries] == [
        (lost[0].guid, n == 1) for n in (0, 1)
    ]


@pytest.mark.parametrize("branch", [None, "feature/x"])
async def test_jenkins_serves_every_link_but_only_after_a_login(world, branch):
    build = world.jenkins.add_build("the log", "folder/unix", branch)
    login = {"Authorization": world.jenkins.authorization}

    for link in [*map(build.link, LINK_SHAPES), f"{build.url}consoleText"]:
        async with aiohttp.request("GET", URL(link, encoded=True), headers=login) as response:
            holds_log = "consoleText" in link or "/blue/rest/" in link
            assert response.status == 200, link
            assert (await response.text() == "the log") == holds_log, link
        async with aiohttp.request("GET", link) as response:
            assert response.status == 403


async def test_a_run_announces_each_stage_and_the_jobs_that_a_rerun_copies(world):
    world.github.webhooks.active = True
    with world.github.webhooks.held() as deliveries:
        run = world.run(world.repo.head)
        failed, _ = run.job("log"), run.job("log", "success", name="lint")
        run.finish()
        failed.rerun("log")

    stages = [delivery.payload["workflow_run"]["status"] for delivery in deliveries if delivery.event == "workflow_run"]
    checks = [delivery.payload for delivery in deliveries if delivery.event == "check_run"]
    ended = [payload["check_run"]["id"] for payload in checks if payload["action"] == "completed"]
    assert stages == ["queued", "in_progress", "completed", "in_progress", "completed"]
    assert sorted(ended) == sorted(job.id for job in run.jobs)
    assert len(set(ended)) == 4


@pytest.mark.parametrize("timed_out", [True, False])
async def test_only_an_annotation_tells_why_a_job_was_cancelled(world, api, timed_out):
    job = world.job("log", "cancelled", timed_out=timed_out, duration=1800)

    check, annotations = await read(api, job.url), await read(api, f"{job.url}/annotations")

    assert check["conclusion"] == "cancelled"
    assert check["output"]["annotations_count"] == 2
    assert ("exceeded the maximum execution time" in annotations[0]["message"]) == timed_out
    assert job.completed_at - job.started_at == timedelta(minutes=30)


async def test_a_reporters_check_is_listed_among_the_jobs_and_has_no_log(world, api):
    run = world.run()
    reporter = run.report()

    (listed,) = (await read(api, f"{run.url}/jobs"))["jobs"]

    assert listed["html_url"] == f"{world.repo.html_url}/runs/{reporter.id}" == reporter.json()["details_url"]
    assert (await api("GET", f"~/actions/jobs/{reporter.id}/logs")).status == 404


async def test_large_runs_heavy_diffs_and_empty_repositories_are_refused(world, api):
    run, pull = world.run(), world.repo.open_pull()
    run.large = pull.heavy = True
    empty = world.github.add_repo("acme/.github", empty=True)

    assert [(await api("GET", f"{run.url}/jobs?per_page={size}")).status for size in (50, 51)] == [200, 502]
    assert (await api("GET", f"{pull.pull_url}/files")).status == 422
    assert (await read(api, f"{empty.url}/contents/a"))["message"] == "This repository is empty."
    empty.push({"a": "text"})
    assert (await read(api, f"{empty.url}/contents/a"))["size"] == 4


async def test_late_logs_and_artifacts_appear_when_the_run_ends(world, api):
    run = world.run(late_logs=True, late_artifacts=True)
    job, _ = run.job("log"), run.upload("reports", {"a.xml": ""})

    for ended in (False, True):
        listed = await read(api, f"{run.url}/artifacts")
        assert listed["total_count"] == ended
        assert (job.stored_log() is not None) == ended
        run.finish()


async def test_a_private_member_looks_like_a_stranger_until_asked_about(world, api):
    world.repo.private_members.add("maintainer")
    world.repo.reports_maintain = True
    comment = world.repo.open_issue("A").comment("Duplicate of #2")

    assert (await read(api, comment.url))["author_association"] == "CONTRIBUTOR"
    assert (await read(api, "~/collaborators/maintainer/permission"))["permission"] == "maintain"


async def test_one_patch_can_retitle_relabel_and_close(world, api):
    issue = world.repo.open_issue("A", labels=["Old"])
    changes = {"title": "B", "labels": ["New"], "state": "closed", "state_reason": "not_planned"}

    answer = await (await api("PATCH", issue.url, json=changes)).json()

    assert issue.title == "B"
    assert issue.labels == ["New"]
    assert issue.state_reason == "not_planned"
    assert answer["closed_by"]["login"] == world.github.app.login
    assert answer["closed_by"]["type"] == "Bot"


async def test_history_shows_stacked_stale_and_merged_branches(world, api):
    repo, old = world.repo, world.repo.head
    repo.workflow_events = []
    repo.push({"a/b/c.py": ""}, count=2)
    push, lower = repo.workflow_events[0].payload, repo.open_pull(parent=old)
    upper = repo.open_pull(parent=lower.head)

    assert push["before"] == old.sha
    assert len(push["commits"]) == 2
    assert push["commits"][-1]["id"] == push["after"]
    assert [listed_commit["sha"] for listed_commit in await read(api, f"{upper.pull_url}/commits")] == [
        lower.head.sha,
        upper.head.sha,
    ]
    compared = await read(api, f"~/compare/main...{upper.head.sha}")
    assert compared["merge_base_commit"]["sha"] == old.sha
    assert compared["ahead_by"] == 2
    assert compared["behind_by"] == 2
    lower.merge(squash=False)
    newest = (await read(api, "~/commits?sha=main"))[0]
    assert [parent["sha"] for parent in newest["parents"]] == [push["after"], lower.head.sha]
    assert upper.rebase().parent is repo.head
    tree = (await read(api, "~/git/trees/main?recursive=1"))["tree"]
    paths = [entry["path"] for entry in tree if entry["type"] == "blob"]
    assert paths == ["README.md", "a/b/c.py", f"src/change_{lower.number}.py", "src/core.py"]


async def test_an_unchanged_answer_costs_nothing(world):
    token, quota = world.repo.installation.new_token().value, world.repo.installation.quota
    headers = {"Authorization": f"Bearer {token}"}

    for status in (200, 304):
        async with aiohttp.request("GET", f"{world.repo.url}/issues", headers=headers) as response:
            headers["If-None-Match"] = response.headers["ETag"]
            assert response.status == status
            assert quota.remaining == 4999


@pytest.mark.parametrize("seconds", [0.2, math.inf])
async def test_a_write_can_land_after_its_error(world, api, seconds):
    fault = world.github.fault("POST", "/issues$", 502, lands_after=seconds)

    assert (await api("POST", "~/issues", json={"title": "Late"})).status == 502
    if seconds == math.inf:
        assert world.opened == []
        await fault.land()
    await world.until(lambda: not world.github.landing)

    assert [issue.title for issue in world.opened] == ["Late"]


async def test_a_workflows_token_has_its_own_limits_and_starts_no_workflow(world, api):
    repo = world.repo
    issue, job = repo.open_issue("A"), world.job("log", on=(pull := repo.open_pull()))
    token, repo.workflow_events = repo.workflow_token(pull_requests="read"), []

    written = await api("POST", f"{issue.url}/comments", token, json={"body": "Same here"})
    refused = await api("POST", f"{pull.url}/comments", token, json={"body": "Known flaky"})
    await api("POST", f"{job.run.url}/rerun", token)
    job.rerun("log", "success")
    issue.comment("Thanks")

    assert [comment.author for comment in issue.bot_comments] == ["github-actions[bot]"]
    assert written.headers["x-ratelimit-limit"] == "1000"
    assert written.headers["x-ratelimit-remaining"] == "999"
    assert refused.status == 403
    assert refused.headers["X-Accepted-GitHub-Permissions"] == "pull_requests=write"
    assert (await api("GET", "/user", token)).status == 403
    assert [event.payload["comment"]["body"] for event in repo.workflow_events] == ["Thanks"]


async def test_a_reaction_keeps_its_time_through_an_edit(world, api):
    with world.ago(days=1):
        comment = world.repo.open_issue("A").comment("B")
        comment.react("rocket")
    comment.edit("C")

    (reaction,) = await read(api, f"{comment.url}/reactions?content=rocket")

    assert reaction["created_at"] < comment.json()["updated_at"]


async def ask_jenkins(world, method, address):
    options = {"headers": {"Authorization": world.jenkins.authorization}, "allow_redirects": False}
    async with aiohttp.request(method, URL(address, encoded=True), **options) as response:
        await response.read()
        return response


@pytest.mark.parametrize(("timed_out", "words"), [(True, "Timeout has been exceeded"), (False, "Aborted by")])
async def test_jenkins_reports_tests_while_it_builds_and_says_why_it_stopped(world, timed_out, words):
    build = world.build("log\n", None, duration=90)
    check = build.report_tests([FAILED_CASE])
    running = await ask_jenkins(world, "GET", f"{build.url}api/json?tree=building,duration")
    build.finish("ABORTED", timed_out=timed_out)

    assert check.name == "Tests"
    assert check.output["text"] == "## `a.CartTest.adds`\n\n```text\nexpected 2\n```\n\n\n"
    assert await running.json() == {"building": True, "duration": 0}
    assert build.json()["duration"] == 90_000
    assert [status.state for status in world.repo.statuses] == ["pending", "error"]
    assert words in await (await ask_jenkins(world, "GET", f"{build.url}consoleText")).text()


async def test_jenkins_can_refuse_brackets_and_hide_its_rebuild(world):
    build = world.jenkins.add_build("log")
    world.jenkins.on_tomcat, world.jenkins.may_rebuild = True, False

    for tree, status in [("actions[causes]", 400), ("actions%5Bcauses%5D", 200)]:
        assert (await ask_jenkins(world, "GET", f"{build.url}api/json?tree={tree}")).status == status
    assert (await ask_jenkins(world, "POST", f"{build.url}replay/rebuild")).status == 404
