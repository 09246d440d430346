"""Azure Pipelines, with a check for each job and one for the build. Each job is a phase of the one stage."""

import base64

from aiohttp import web

from tests.fakes.builds import FAILED, FakeBuildService, one, page_of

PROJECT = "7d1c9a44-8e20-4f6b-b3a1-5c2e9f0d6b77"
RESULTS = {
    "passed": "succeeded",
    "timed out": "canceled",
    "aborted": "canceled",
    "soft failed": "succeededWithIssues",
    "running": None,
}
CONCLUSIONS = {"succeeded": "success", "failed": "failure", "canceled": "cancelled"}
TIME_LIMIT = "The job running on agent Azure Pipelines 2 ran longer than the maximum time of 60 minutes."


class FakeAzure(FakeBuildService):
    kind = "azure"

    def page(self, build):
        return f"{self.origin}/acme/{PROJECT}/_build/results?buildId={build.number}"

    def link(self, build, job):
        return f"{self.page(build)}&view=logs&jobId={job.id}"

    def report(self, build, jobs, **details):
        checks = [(f"widgets (Test {job.name})", job.outcome, self.link(build, job)) for job in jobs]
        for name, outcome, link in [*checks, ("widgets", build.outcome, self.page(build))]:
            if outcome != "running":
                conclusion = CONCLUSIONS.get(_result(outcome), "neutral")
                build.repo.add_check(build.commit, name, conclusion, details_url=link, **details)

    def routes(self):
        apis = f"/acme/{PROJECT}/_apis"
        build = apis + "/build/builds/{build}"
        handlers = [
            (web.get, "/acme/_apis/connectionData", lambda _: web.json_response({})),
            (web.get, build, self._build),
            (web.get, f"{build}/timeline", self._timeline),
            (web.get, f"{build}/timeline/{{attempt}}", self._timeline),
            (web.get, f"{build}/logs/{{log}}", self._log),
            (web.get, f"{apis}/testresults/resultsbybuild", self._results),
            (web.get, f"{apis}/test/Runs/{{run}}", self._run),
            (web.get, f"{apis}/test/Runs/{{run}}/results/{{result}}", self._result),
            (web.patch, build, self._retry),
            (web.patch, f"{build}/stages/Test", self._retry),
        ]
        return [method(path, self._behind_login(handler)) for method, path, handler in handlers]

    def _behind_login(self, handler):
        """Wrap a handler so that a stranger gets a sign-in page, with 203."""

        async def handle(request):
            login = "Basic " + base64.b64encode(f":{self.token}".encode()).decode()
            if request.headers.get("Authorization") != login and not (self.public and request.method == "GET"):
                return web.Response(status=203, text="<html>Sign in</html>", content_type="text/html")
            if "api-version" not in request.query and "connectionData" not in request.path:
                raise web.HTTPBadRequest
            return handler(request, await request.json()) if request.method == "PATCH" else handler(request)

        return handle

    def _build(self, request):
        build = self.build_numbered(request)
        source = {"sourceBranch": f"refs/heads/{build.commit.branch}", "sourceVersion": build.sha, "triggerInfo": {}}
        if build.pull:
            source = {
                "sourceBranch": f"refs/pull/{build.pull.number}/merge",
                "sourceVersion": "f" + build.attempts[0].base[1:],
            }
            source["triggerInfo"] = {"pr.number": str(build.pull.number), "pr.sourceSha": build.sha}
        state = {
            "status": "inProgress" if build.outcome == "running" else "completed",
            "result": _result(build.outcome),
        }
        names = {"definition": {"id": 5, "name": "widgets"}, "repository": {"id": build.repository, "type": "GitHub"}}
        return web.json_response(source | state | names | {"queueTime": "0001-01-01T00:00:00"})

    def _timeline(self, request):
        """Answer with a build's timeline.

        An attempt that was retried is in a timeline of its own, which here has its id.
        """
        build, earlier = self.build_numbered(request), request.match_info.get("attempt")
        records = [{"id": "stage", "parentId": None, "type": "Stage", "name": "Test", "identifier": "Test"}]
        for job in [one(attempt for attempt in build.attempts if attempt.id == earlier)] if earlier else build.jobs:
            before = [
                attempt for attempt in build.attempts if attempt.name == job.name and attempt.attempt < job.attempt
            ]
            result = _result(job.outcome)
            records += [
                {"id": f"phase {job.id}", "parentId": "stage", "type": "Phase", "identifier": f"Test.{job.name}"},
                {"id": job.id, "parentId": f"phase {job.id}", "type": "Job", "name": job.name, "result": result}
                | {"identifier": f"Test.{job.name}.__default", "attempt": job.attempt, "log": None}
                | {"issues": [{"type": "error", "message": TIME_LIMIT}] if job.outcome == "timed out" else []}
                | {"previousAttempts": [{"timelineId": attempt.id, "recordId": attempt.id} for attempt in before]},
                {"id": f"checkout {job.id}", "parentId": job.id, "type": "Task", "result": "succeeded", "log": None},
            ]
            records += [
                {"id": f"{n} {job.id}", "parentId": job.id, "type": "Task", "result": result}
                | {"log": {"id": job.number * 10 + n}}
                for n in range(len(job.logs))
            ]
        return web.json_response({"records": records[::-1]})

    def _numbered(self, number):
        return one(job for build in self.builds for job in build.attempts if job.number == int(number))

    def _log(self, request):
        job, task = divmod(int(request.match_info["log"]), 10)
        lines = self._numbered(job).logs[task].splitlines()
        if request.headers.get("Accept") != "text/plain":
            return web.json_response({"count": len(lines), "value": lines})
        return web.Response(text="".join(f"2026-01-02T03:04:05.1234567Z {line}\r\n" for line in lines))

    def _results(self, request):
        build = one(
            listed_build for listed_build in self.builds if str(listed_build.number) == request.query["buildId"]
        )
        failed = [{"runId": job.number, "id": n} for job in build.attempts for n in range(len(job.cases))]
        value, token = page_of(failed, request.query.get("continuationToken"))
        return web.json_response({"value": value}, headers={"x-ms-continuationtoken": token} if token else {})

    def _run(self, request):
        job = self._numbered(request.match_info["run"])
        reference = {"stageReference": {"stageName": "Test"}, "phaseReference": {"phaseName": job.name}}
        reference["jobReference"] = {"jobName": "__default", "attempt": job.attempt}
        return web.json_response({"id": job.number, "pipelineReference": reference})

    def _result(self, request):
        owner, name, error = self._numbered(request.match_info["run"]).cases[int(request.match_info["result"])]
        names = {"automatedTestName": f"{owner}.{name}", "automatedTestStorage": "widgets.tests.dll"}
        return web.json_response(names | {"outcome": "Failed", "errorMessage": error, "stackTrace": None})

    def _retry(self, request, body):
        build = self.build_numbered(request)
        if build.outcome == "running" or not (request.query.get("retry") == "true" or body["state"] == "retry"):
            raise web.HTTPBadRequest
        self.reruns.append([job.name for job in build.jobs if job.outcome in FAILED or body.get("forceRetryAllJobs")])
        return web.Response(status=204)


def _result(outcome):
    return RESULTS.get(outcome, outcome)
