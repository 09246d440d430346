"""Prow's statuses, and the public bucket in which each attempt of a job has a folder."""

import json

from aiohttp import web

from tests.fakes.builds import FakeBuildService, one, page_of

# The status, Prow's own state, the description, and the result that the pod wrote.
ENDINGS = {
    "passed": ("success", "success", "Job succeeded.", "SUCCESS"),
    "failed": ("failure", "failure", "Job failed.", "FAILURE"),
    "timed out": ("failure", "aborted", "Pod running timeout.", "ABORTED"),
    "aborted": ("failure", "aborted", "Aborted by trigger plugin.", "FAILURE"),
    "running": ("pending", "pending", "Job triggered.", None),
}


class FakeProw(FakeBuildService):
    kind = "prow"

    def __init__(self, storage):
        super().__init__(storage)
        self.public = True
        self.rerun_command = "/test {}"

    @property
    def reruns(self):
        """The jobs that each of the bot's comments asked to run again. Prow hears of re-runs only from GitHub."""
        pulls = {build.pull for build in self.builds if build.pull}
        lines = [comment.body.splitlines() for pull in pulls for comment in pull.bot_comments]
        commands = [
            [line.removeprefix("/test ") for line in comment_lines if line.startswith("/")] for comment_lines in lines
        ]
        return [comment_commands for comment_commands in commands if comment_commands]

    @reruns.setter
    def reruns(self, _):
        pass

    def folder(self, build, job):
        kind = f"pr-logs/pull/acme_widgets/{build.pull.number}" if build.pull else "logs"
        return f"{kind}/{job.name}/{1870000000000000000 + job.number}"

    def link(self, build, job):
        return f"{self.origin}/view/gs/ci-logs/{self.folder(build, job)}"

    def report(self, build, jobs):
        for job in (step for step in jobs if step.outcome in ENDINGS):
            state, _, description, _ = ENDINGS[job.outcome]
            padded = f"{description:\u2001<40} BaseSHA:{job.base}"
            build.repo.add_status(build.commit, job.name, state, self.link(build, job), padded)

    def retire(self, build, name):
        """Post the status that Prow's reconciler puts on open pull requests when a job is removed."""
        build.repo.add_status(build.commit, name, "success", None, "Context retired without replacement.")

    def report_tide(self, pull, state):
        descriptions = {"error": "Not mergeable. PR has a merge conflict.", "success": "In merge pool."}
        pull.repo.add_status(pull.head, "tide", state, f"{self.origin}/tide", descriptions[state])

    def _files(self, build, job):
        _, state, description, result = ENDINGS[job.outcome]
        org, _, repo = build.repository.partition("/")
        refs = {"org": org, "repo": repo, "base_ref": build.commit.branch, "base_sha": build.sha}
        if build.pull:
            pulls = [{"number": build.pull.number, "sha": build.sha}]
            refs |= {"base_ref": build.pull.base, "base_sha": job.base, "pulls": pulls}
        spec = {
            "job": job.name,
            "context": job.name,
            "refs": refs,
            "rerun_command": self.rerun_command.format(job.name),
        }
        files = {"prowjob.json": json.dumps({"spec": spec, "status": {"state": state, "description": description}})}
        if result:
            files["finished.json"] = json.dumps({"result": result, "revision": build.sha})
        for number, log in enumerate(job.logs):
            files[f"c{number}-build-log.txt" if len(job.logs) > 1 else "build-log.txt"] = log
        files |= {"artifacts/a.log": "", "artifacts/pods.xml": "<pods/>"}
        return files | ({"artifacts/unit tests/junit_01.xml": job.junit()} if job.cases else {})

    def _bucket(self):
        jobs = [(build, job) for build in self.builds for job in build.attempts if job.outcome in ENDINGS]
        return {
            f"{self.folder(*build_and_job)}/{name}": text
            for build_and_job in jobs
            for name, text in self._files(*build_and_job).items()
        }

    def routes(self):
        return [web.get("/storage/v1/b/ci-logs/o", self._list), web.get("/ci-logs/{name:.*}", self._get)]

    async def _list(self, request):
        prefix, delimiter = request.query["prefix"], request.query.get("delimiter", "\0")
        names = [name for name in self._bucket() if name.startswith(prefix) and delimiter not in name[len(prefix) :]]
        names, token = page_of(sorted(names), request.query.get("pageToken"))
        return web.json_response({"items": [{"name": name} for name in names], "nextPageToken": token})

    async def _get(self, request):
        text = one(text for name, text in self._bucket().items() if name == request.match_info["name"])
        response = web.Response(text=text)
        response.enable_compression(web.ContentCoding.gzip)
        return response
