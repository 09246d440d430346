"""The server that holds everything else."""

import itertools
import secrets
from contextlib import AsyncExitStack

from tests.fakes.github.apps import App, Installation, Quota, Token
from tests.fakes.github.clock import Clock
from tests.fakes.github.repos import Repo
from tests.fakes.github.routes import all_routes
from tests.fakes.github.storage import Storage
from tests.fakes.github.webhooks import Webhooks
from tests.fakes.loopback import LoopbackServer


class FakeGitHub(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.clock = Clock()
        self.storage = Storage()
        self.webhooks = Webhooks(self.clock)
        self.organizations = {"acme", "github"}
        self.app = App(self, 4242, "same-here", "acme")
        self.actions_app = App(self, 15368, "github-actions", "github")
        self.other_ci_app = App(self, 777, "other-ci", "acme")
        self.jenkins_app = App(self, 888, "jenkins", "acme")
        self.private_mode = False  # an Enterprise Server that shows nothing without a login
        self.repos = []
        self.installations = []
        self.tokens = {}  # clear it to revoke them all
        self.manifest_codes = set()  # each can be exchanged once for the App's credentials
        self._ids = itertools.count(2**32)  # as GitHub's do, they overflow a 32-bit column

    async def __aenter__(self):
        self._parts = AsyncExitStack()
        await self._parts.enter_async_context(self.storage)
        await self._parts.enter_async_context(self.webhooks)
        return await super().__aenter__()

    async def __aexit__(self, *_):
        await super().__aexit__()
        await self._parts.aclose()

    def routes(self):
        return all_routes(self)

    @property
    def api_url(self):
        return f"{self.origin}/api/v3"

    @property
    def writes(self):
        """The requests that tried to change something in a repository."""
        return [request for request in self.received("*", "^/api/v3/repos") if request.method != "GET"]

    def next_id(self):
        return next(self._ids)

    def add_repo(self, full_name, *, installed=True, **details):
        self.repos.append(repo := Repo(self, full_name, **details))
        if installed:
            existing = next((installed for installed in self.installations if installed.owner == repo.owner), None)
            (existing or Installation(self, repo.owner)).add(repo)
        return repo

    def find_repo(self, full_name):
        return next((repo for repo in self.repos if repo.full_name.lower() == full_name.lower()), None)

    def grant(self, token):
        self.tokens[token.value] = token
        return token

    def personal_token(self, login="maintainer"):
        return self.grant(Token(login, Quota(), value=f"ghp_{secrets.token_hex(18)}")).value
