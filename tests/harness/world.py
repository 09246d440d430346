"""GitHub, Jenkins, one repository and the bots that serve it."""

import asyncio
import os
import subprocess
import tempfile
from contextlib import AsyncExitStack, closing
from pathlib import Path

import tomlkit

from tests.fakes.github import FakeGitHub
from tests.fakes.github.commits import Commit
from tests.fakes.github.pulls import Pull
from tests.fakes.github.repos import Repo
from tests.fakes.jenkins import FakeJenkins
from tests.harness.bots import BotProcess, InProcessBot, NewProcess, until
from tests.harness.pace import HurriedProcess
from tests.harness.processes import Forked

# Nothing else is passed on, so a developer's own credentials and proxies never reach a bot under test.
INHERITED = ["PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH", "CARGO_HOME", "RUSTUP_HOME", "GOROOT", "GOCACHE"]
NO_APP = dict.fromkeys(["GITHUB_APP_ID", "GITHUB_PRIVATE_KEY", "GITHUB_WEBHOOK_SECRET"])


_EMPTY_DATABASE = []


async def _empty_database():
    """An empty, migrated database, made once for all tests.

    Migrating a new one would be a sixth of a typical test. A test that names its DATABASE_URL still migrates.
    """
    from bot.store.database import Database

    if not _EMPTY_DATABASE:
        with tempfile.TemporaryDirectory() as folder:
            with closing(Database(f"sqlite:///{folder}/empty.db")) as database:
                await database.migrate()
            _EMPTY_DATABASE.append(await asyncio.to_thread(Path(folder, "empty.db").read_bytes))
    return _EMPTY_DATABASE[0]


class World:
    until = staticmethod(until)

    def __init__(self, home):
        self.home = home  # the bot's working directory
        self.bots = []

    async def __aenter__(self):
        self._parts = AsyncExitStack()
        self.github = await self._parts.enter_async_context(FakeGitHub())
        self.jenkins = await self._parts.enter_async_context(FakeJenkins(self.github.clock))
        self.github.webhooks.receivers = lambda: [f"{bot.url}/webhook" for bot in self.bots if bot.alive]
        self.repo = self.github.add_repo("acme/widgets")
        self.ago = self.github.clock.ago
        self.env = {name: os.environ.get(name) for name in INHERITED} | {
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_APP_ID": self.github.app.id,
            "GITHUB_PRIVATE_KEY": self.github.app.pem,
            "GITHUB_WEBHOOK_SECRET": self.github.webhooks.secret,
            "JENKINS_TOKEN": self.jenkins.token,
            "COLUMNS": 200,
            "PYTHONUNBUFFERED": 1,
            "PYTHONWARNINGS": "ignore:The RSA key",
        }
        self.operator = {
            "github": {"writes_per_minute": 100_000, "writes_per_hour": 1_000_000},
            "ci": [{"kind": "jenkins", "url": self.jenkins.url, "user": "reader", "token_env": "JENKINS_TOKEN"}],
        }
        return self

    async def __aexit__(self, *_):
        await self._parts.aclose()

    async def start(self, **env):
        return await self._launch(InProcessBot, env)

    async def spawn(self, **env):
        return await self._launch(BotProcess, env)

    async def spawn_new(self, **env):
        return await self._launch(NewProcess, env)

    async def spawn_hurried(self, **env):
        return await self._launch(HurriedProcess, env)

    async def _launch(self, kind, env):
        bot = kind(environ := self._prepare(env), self.home)
        if "DATABASE_URL" not in environ and not (data := self.home / "data").exists():
            data.mkdir(mode=0o700)
            (data / "samehere.db").touch(mode=0o600)
            (data / "samehere.db").write_bytes(await _empty_database())
        # A bot asks for missed deliveries as it starts, perhaps before it listens.
        async with self.github.webhooks.gate:
            await bot.start()
            self.bots.append(bot)
        self._parts.push_async_callback(bot.close)
        self.github.webhooks.active = True
        return bot

    def _prepare(self, env):
        (self.home / "config.toml").write_text(tomlkit.dumps(self.operator))
        return {name: str(value) for name, value in (self.env | env).items() if value is not None}

    async def cli(self, *arguments, token=False, stdin="", folder=None, **env):
        """Run `samehere` to its end: as the App, or with only a person's token."""
        credentials = NO_APP | {"GITHUB_TOKEN": self.github.personal_token()} if token else {}
        arguments, environ = list(map(str, arguments)), self._prepare(credentials | env)
        with tempfile.TemporaryDirectory() as temporary:
            given, *written = streams = [Path(temporary, name) for name in ("in", "out", "err")]
            given.write_text(stdin)
            process = await asyncio.to_thread(Forked, arguments, environ, folder or self.home, streams)
            if await asyncio.to_thread(process.wait, 120) is None:
                process.kill()
            return subprocess.CompletedProcess(arguments, process.wait(), *(file.read_text() for file in written))

    async def settle(self, seconds=120):
        """Return once GitHub has nothing to send and no bot has work left, the echoes of its own writes included."""
        webhooks, pending = self.github.webhooks, []

        async def settled():
            delivered = len(webhooks.deliveries)
            pending[:] = [await bot.pending() for bot in self.bots if bot.alive]
            assert pending, "No bot is running"
            on_their_way = webhooks.unsent or self.github.landing
            return set(pending) == {0} and not on_their_way and delivered == len(webhooks.deliveries)

        def describe():
            latest = "".join(f"\n{call.method} {call.path}: {call.status}" for call in self.github.requests[-10:])
            return f"{webhooks.unsent} webhooks are unsent and {pending} jobs pending. The last requests:{latest}"

        await until(settled, seconds, describe)

    @property
    def opened(self):
        """The issues that the bot opened, in any repository."""
        return [issue for repo in self.github.repos for issue in repo.issues.values() if issue.by_bot]

    def configure(self, toml, repo=None):
        return (repo or self.repo).push({".github/samehere.toml": toml}, message="Configure the bot")

    def run(self, on=None, **details):
        """Start a workflow run: on a commit, a pull request's head, or a new commit of a branch or repository."""
        repo, commit = self._target(on)
        return repo.start_run(commit, **details)

    def job(self, log, conclusion="failure", *, on=None, event=None, workflow="CI", **details):
        """A whole workflow run of one job."""
        job = self.run(on, event=event, workflow=workflow).job(log, conclusion, **details)
        job.run.finish()
        return job

    def build(self, log, result="FAILURE", *, on=None, pipeline="tests", plain=False, **details):
        """A Jenkins build, of a multibranch job unless `plain`, and its commit status or check."""
        repo, commit = self._target(on)
        branch = f"PR-{commit.pull.number}" if commit.pull else commit.branch
        details |= {"result": result, "repo": repo, "commit": commit}
        build = self.jenkins.add_build(log, pipeline, None if plain else branch, **details)
        build.report()
        return build

    def _target(self, on):
        match on:
            case Pull():
                return on.repo, on.head
            case Commit():
                return on.repo.parent or on.repo, on
            case Repo():
                return on, on.push()
        return self.repo, self.repo.push(branch=on)
