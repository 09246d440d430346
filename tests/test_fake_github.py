"""The fake GitHub's replies and webhooks fit the models generated from GitHub's OpenAPI description."""

import importlib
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
    "GET ~/commits": "[Commit]",
    "GET ~/commits/{sha}": "Commit",
    "GET ~/commits/{sha}/pulls": "[PullRequestSimple]",
    "GET ~/compare/main...{sha}": "CommitComparison",
    "GET ~/pulls": "[PullRequestSimple]",
    "GET ~/pulls/2": "PullRequest",
    "GET ~/pulls/2/files": "[DiffEntry]",
    "GET ~/issues": "[Issue]",
    "GET ~/issues/1": "Issue",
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
    "GET ~/actions/runs": "ReposOwnerRepoActionsRunsGetResponse200",
    "GET ~/actions/runs/{run}": "WorkflowRun",
    "GET ~/actions/runs/{run}/jobs": "ReposOwnerRepoActionsRunsRunIdJobsGetResponse200",
    "GET ~/actions/runs/{run}/attempts/1/jobs": "ReposOwnerRepoActionsRunsRunIdJobsGetResponse200",
    "GET ~/actions/runs/{run}/artifacts": "ReposOwnerRepoActionsRunsRunIdArtifactsGetResponse200",
    "GET ~/actions/jobs/{job}": "Job",
    "GET ~/actions/jobs/{job}/logs": None,
    "GET ~/actions/artifacts/{artifact}/zip": None,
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
    comment = repo.open_issue("Flaky", "It fails", labels=["Test"]).comment("Agreed")
    job = world.job("log", on=(pull := repo.open_pull()), annotations=[{"path": "a.py", "message": "boom"}])
    world.build("log", on=pull)
    await github.webhooks.delivered()
    names = {
        "installation": repo.installation.id,
        "delivery": github.webhooks.deliveries[0].id,
        "sha": pull.head.sha,
        "comment": comment.id,
        "job": job.id,
        "artifact": job.run.upload("reports", {"junit.xml": "<testsuite/>"}).id,
        "run": job.run.id,
        "second_run": world.job("log", on=repo.open_pull(fork=True)).run.id,
        "third_run": world.job("log", event="schedule").run.id,
    }
    body = {"title": "A", "body": "B", "name": "area/ci", "labels": ["Test", "Flaky"], "assignees": ["developer"]}
    body |= {"content": "+1", "head_sha": pull.head.sha, "conclusion": "success", "state": "closed"}
    as_app, as_person = app_jwt(github.app), github.personal_token()
    as_installation = repo.installation.new_token().value

    assert len(REPLIES) == len(ENDPOINTS)
    for route, model in REPLIES.items():
        method, path = route.format(**names).replace("~", "/repos/acme/widgets").split()
        for_app = path.startswith("/app") or path.endswith("/installation")
        token = as_app if for_app else as_person if path == "/user" else as_installation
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
        world.job("log", on=pull.enqueue())
        world.build("log", on=pull)
        repo.add_check(pull.merge(), "other", output={"title": "A", "summary": "B", "text": "C"})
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

    assert {each.event for each in deliveries} == {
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

    assert (run.latest_jobs, second.attempt, run.conclusion) == ([second, passed], 2, "success")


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

    assert [(each.guid, each.redelivery) for each in webhooks.deliveries] == [(lost[0].guid, n == 1) for n in (0, 1)]


@pytest.mark.parametrize("branch", [None, "feature/x"])
async def test_jenkins_serves_every_link_but_only_after_a_login(world, branch):
    build = world.jenkins.add_build("the log", "folder/unix", branch)
    login = {"Authorization": world.jenkins.authorization}

    for link in [*map(build.link, LINK_SHAPES), f"{build.url}consoleText"]:
        async with aiohttp.request("GET", URL(link, encoded=True), headers=login) as response:
            holds_log = "consoleText" in link or "/blue/rest/" in link
            assert (response.status, await response.text() == "the log") == (200, holds_log), link
        async with aiohttp.request("GET", link) as response:
            assert response.status == 403
