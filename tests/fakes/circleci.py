"""CircleCI, with a status for each job and a check for each workflow. Each step's output is in a signed storage."""

import json

from aiohttp import web

from tests.fakes.builds import FAILED, FakeBuildService, one, page_of

STATUSES = {"passed": "success", "failed": "failed", "timed out": "failed", "aborted": "canceled", "running": "running"}
POSTED = {
    "success": ("success", "Your tests passed on CircleCI!"),
    "failed": ("failure", "Your tests failed on CircleCI"),
    "canceled": ("error", "Your CircleCI tests were canceled"),
    "running": ("pending", "CircleCI is running your tests"),
}
CONCLUSIONS = {"passed": "success", "aborted": "cancelled"}


class FakeCircleCi(FakeBuildService):
    kind = "circleci"

    def link(self, build, job):
        return f"{self.origin}/gh/{build.repository}/{job.number}"

    def report(self, build, jobs):
        for job in (step for step in jobs if step.outcome in STATUSES):
            old, new = f"{self.link(build, job)}?utm_source=github", f"{self.origin}/workflow/{build.id}/job/{job.id}"
            state, description = POSTED[STATUSES[job.outcome]]
            link = new if job.number % 2 else old
            build.repo.add_status(build.commit, f"ci/circleci: {job.name}", state, link, description)
        if build.outcome != "running":
            conclusion = CONCLUSIONS.get(build.outcome, "failure")
            build.repo.add_check(build.commit, "ci", conclusion, details_url=f"{self.origin}/workflow/{build.id}")

    def routes(self):
        project = "/project/{vcs:gh|github}/{owner}/{name}/{job}"
        return [
            web.get("/api/v2/me", self._me),
            web.get("/api/v2/workflow/{workflow}/job", self._jobs),
            web.post("/api/v2/workflow/{workflow}/rerun", self._rerun),
            web.get(f"/api/v2{project}/tests", self._tests),
            web.get(f"/api/v1.1{project}", self._details),
            web.get(f"/api/v1.1{project}/output/102/{{index}}", self._file),
        ]

    def _admit(self, request, anyone=True):
        """Check a request's token.

        A wrong token is refused even for a public project, and a private one is hidden from strangers.
        """
        token = request.headers.get("Circle-Token")
        if token not in (None, self.token) or (token is None and not anyone):
            raise web.HTTPUnauthorized
        if token is None and not self.public:
            raise web.HTTPNotFound

    def _workflow(self, request):
        self._admit(request, request.method == "GET")
        return one(build for build in self.builds if build.id == request.match_info["workflow"])

    def _job(self, request):
        self._admit(request)
        number = int(request.match_info["job"])
        return one((build, job) for build in self.builds for job in build.attempts if job.number == number)

    async def _me(self, request):
        self._admit(request, anyone=False)
        return web.json_response({"login": "reader"})

    async def _jobs(self, request):
        build = self._workflow(request)
        items = [
            {"id": job.id, "name": job.name, "project_slug": f"gh/{build.repository}", "type": "build"}
            | ({"status": STATUSES[job.outcome], "job_number": job.number} if job.outcome in STATUSES else {})
            for job in build.jobs
        ]
        return _page([{"status": "blocked"} | item for item in items], request)

    async def _details(self, request):
        build, job = self._job(request)
        # A step that timed out is not marked as failed.
        status = "timedout" if job.outcome == "timed out" else STATUSES[job.outcome]
        actions = [
            {"index": index, "step": 102, "status": status, "failed": job.outcome == "failed" or None}
            | {"output_url": self.storage.address_of(_messages(log), "application/json")}
            for index, log in enumerate(job.logs)
        ]
        failed = [
            [
                {"index": 0, "step": 103 + number, "status": "failed", "failed": True}
                | {"output_url": self.storage.address_of(_messages(log), "application/json")}
            ]
            for number, log in enumerate(job.failed_before)
        ]
        tests = [
            {"name": "Test", "actions": [action | {"auto_rerun_number": number or None} for action in attempt]}
            for number, attempt in enumerate([*failed, actions])
        ]
        setup = {"index": 0, "step": 0, "status": "success", "output_url": f"{self.storage.origin}/not-wanted"}
        own_branch = build.commit.branch
        return web.json_response(
            {
                "vcs_revision": build.sha,
                "branch": f"pull/{build.pull.number}" if build.pull and build.pull.from_fork else own_branch,
                "status": STATUSES[job.outcome],
                "workflows": {"job_name": job.name, "job_id": job.id, "workflow_id": build.id},
                "steps": [{"name": "Spin up environment", "actions": [setup]}, *tests],
            }
        )

    async def _file(self, request):
        return web.Response(text=self._job(request)[1].logs[int(request.match_info["index"])])

    async def _tests(self, request):
        passed = [{"classname": "Fine", "name": f"works{n}", "result": "success", "message": None} for n in range(2)]
        failed = [
            {"classname": owner, "name": name, "file": None, "result": "failure", "message": error}
            for owner, name, error in self._job(request)[1].cases
        ]
        return _page(passed + failed, request)

    async def _rerun(self, request):
        build, body = self._workflow(request), await request.json()
        if ("jobs" in body) == ("from_failed" in body):
            raise web.HTTPBadRequest
        jobs = [job for job in build.jobs if (job.id in body["jobs"] if "jobs" in body else job.outcome in FAILED)]
        self.reruns.append([job.name for job in jobs])
        return web.json_response({"workflow_id": build.id}, status=202)


def _messages(log):
    text = log.replace("\n", "\r\n")
    return json.dumps([{"message": text[at : at + 333], "type": "out"} for at in range(0, len(text), 333)])


def _page(items, request):
    items, token = page_of(items, request.query.get("page-token"))
    return web.json_response({"items": items, "next_page_token": token})
