"""Buildkite's REST API, and the site's own routes for a public pipeline. It posts one status for a whole build."""

from aiohttp import web

from tests.fakes.builds import FAILED, FakeBuildService, one, page_of

STATES = {"timed out": "timed_out", "aborted": "canceled", "soft failed": "failed", "skipped": "broken"}
POSTED = {"passed": "success", "running": "pending"}


class FakeBuildkite(FakeBuildService):
    kind = "buildkite"

    def __init__(self, storage):
        super().__init__(storage)
        self.scopes = ["read_builds", "read_build_logs", "read_artifacts", "read_suites", "write_builds"]
        self.remaining = 50  # of the user's rate limit
        self.test_engine = False  # failures go there, and not into an artifact

    def page(self, build):
        return f"{self.origin}/acme/widgets/builds/{build.number}"

    def link(self, build, job):
        return f"{self.page(build)}#{job.id}"

    def report(self, build, jobs):
        """Post the build's status. A skipped build is reported as failed."""
        state = "failure" if build.skipped else POSTED.get(build.outcome, "failure")
        description = f"Build #{build.number} {_state(build)}"
        build.repo.add_status(build.commit, "buildkite/widgets", state, self.page(build), description)

    def routes(self):
        build = "/organizations/acme/pipelines/widgets/builds/{build}"
        job = build + "/jobs/{job}"
        return [
            web.get("/v2/access-token", self._token),
            web.get(f"/v2{build}", self._build),
            web.get(f"/v2{job}/log", self._log),
            web.get(f"/v2{job}/artifacts", self._artifacts),
            web.get(f"/v2{job}/artifacts/{{artifact}}/download", self._artifact),
            web.put(f"/v2{job}/retry", self._retry),
            web.get("/v2/analytics/organizations/acme/suites/unit/runs/{build}/failed_executions", self._executions),
            web.get("/acme/widgets/builds/{build}.json", self._site_build),
            web.get("/acme/widgets/builds/{build}/data/jobs", self._site_jobs),
            web.get(f"{job}/download.txt", self._site_log),
            web.get(f"{job}/artifacts", self._artifacts),
            web.get(f"{job}/artifacts/{{artifact}}", self._artifact),
        ]

    def _admit(self, request, scope="read_builds"):
        if not request.path.startswith("/v2/"):
            if not self.public:
                raise web.HTTPNotFound
        elif request.headers.get("Authorization") != f"Bearer {self.token}":
            raise web.HTTPUnauthorized
        elif scope and scope not in self.scopes:
            raise web.HTTPForbidden

    def _job(self, request, scope):
        self._admit(request, scope)
        return one(job for job in self.build_numbered(request).attempts if job.id == request.match_info["job"])

    def _listed(self, request):
        build = self.build_numbered(request)
        return build.attempts if request.query.get("include_retried_jobs") == "true" else build.jobs

    async def _token(self, request):
        self._admit(request, None)
        return web.json_response({"uuid": "t", "scopes": self.scopes})

    async def _build(self, request):
        self._admit(request)
        build = self.build_numbered(request)
        jobs = [
            _job_json(job)
            | {"retried": bool(job.retried_as), "retried_in_job_id": job.retried_as and job.retried_as.id}
            for job in self._listed(request)
        ]
        runs = [{"id": str(build.number), "suite": {"slug": "unit"}}] if self.test_engine else []
        fields = {
            "commit": build.sha,
            "branch": _branch(build),
            "state": _state(build),
            "pull_request": build.pull and {"id": str(build.pull.number), "base": build.pull.base},
            "pipeline": {"repository": f"git@github.com:{build.repository}.git"},
            "jobs": [*jobs, {"id": "w", "type": "waiter"}],
            "test_engine": {"runs": runs} if request.query.get("include_test_engine") else None,
        }
        limit = {"RateLimit-User-Limit": "50", "RateLimit-User-Remaining": str(self.remaining)}
        return web.json_response(fields, headers=limit)

    async def _site_build(self, request):
        self._admit(request)
        build = self.build_numbered(request)
        return web.json_response({"commit_id": build.sha, "branch_name": _branch(build), "state": _state(build)})

    async def _site_jobs(self, request):
        self._admit(request)
        records = [
            _job_json(job)
            | {"passed": job.outcome == "passed", "retried_in_job_uuid": job.retried_as and job.retried_as.id}
            | ({"state": "finished"} if job.outcome in ("passed", "failed", "soft failed") else {})
            for job in self._listed(request)
        ]
        return web.json_response({"records": records, "has_next_page": False})

    async def _log(self, request):
        text = _framed(self._job(request, "read_build_logs"))
        is_raw = request.headers.get("Accept") == "text/plain"
        return web.Response(text=text) if is_raw else web.json_response({"content": text})

    async def _site_log(self, request):
        return _redirect(self.storage.address_of(_framed(self._job(request, None))))

    async def _artifacts(self, request):
        has_report = self._job(request, "read_artifacts").cases and not self.test_engine
        names = ["coverage.xml", "screen.png"]
        if has_report:
            names.append("reports/junit.xml")
        return _page([{"id": name.rpartition("/")[2], "path": name} for name in names], request)

    async def _artifact(self, request):
        job, is_report = self._job(request, "read_artifacts"), request.match_info["artifact"] == "junit.xml"
        return _redirect(self.storage.address_of(job.junit() if is_report else "<coverage/>", "application/xml"))

    async def _executions(self, request):
        self._admit(request, "read_suites")
        cases = [case for job in self.build_numbered(request).attempts for case in job.cases]
        failed = [{"test_name": f"{owner} {name}", "failure_reason": error} for owner, name, error in cases]
        return _page([execution | {"location": "./spec/user_spec.rb:23"} for execution in failed], request)

    async def _retry(self, request):
        job = self._job(request, "write_builds")
        if job.retried_as or job.outcome not in (*FAILED, "aborted", "soft failed"):
            raise web.HTTPBadRequest
        self.reruns.append([job.name])
        return web.json_response({"id": "next", "state": "scheduled"})


def _state(build):
    return "skipped" if build.skipped else {"timed out": "failed"}.get(build.outcome) or _word(build.outcome)


def _word(outcome):
    return STATES.get(outcome, outcome)


def _branch(build):
    return f"{build.pull.author}:{build.pull.branch}" if build.pull and build.pull.from_fork else build.commit.branch


def _job_json(job):
    described = {"id": job.id, "type": "script", "name": job.name, "state": _word(job.outcome)}
    return described | {"soft_failed": job.outcome == "soft failed", "parallel_group_index": job.shard}


def _framed(job):
    lines = ["--- :python: Tests", *"".join(job.logs).splitlines()]
    return "".join(f"\x1b_bk;t=1767225600000\x07{line}\r\n" for line in lines)


def _redirect(address):
    return web.Response(status=302, headers={"Location": address})


def _page(items, request):
    items, token = page_of(items, request.query.get("page"))
    link = {"Link": f'<{request.url.update_query(page=token)}>; rel="next"'} if token else {}
    return web.json_response(items, headers=link)
