"""What the services under `[[ci]]` share: their addresses, their login, `doctor`'s check, and the rules of a re-run."""

import abc
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Generic, Literal, TypeVar

import aiohttp
from yarl import URL

from bot.ci.build_source import HasSource, check_source
from bot.ci.download import ServiceRefused, TurnedAway
from bot.ci.links import origin_of
from bot.ci.server_api import ServerApi
from bot.ci.service import RerunCall, Service
from bot.config import CiServer
from bot.model.pulls import Rerun
from bot.model.times import DAY, MINUTE
from bot.policy.reruns import is_covered
from bot.queue.context import RepoContext
from bot.queue.tasks import StartReruns

Link = TypeVar("Link")
Fetched = TypeVar("Fetched", bound=HasSource)

DOCTOR_SECONDS = 15
# No result may tell of a build's end, so a waiting re-run also asks this often, for a day at most.
RERUN_POLL_SECONDS = 5 * MINUTE
# https://ci.example.org:8443/jenkins. Nothing else from a link is shown to an admin as configuration.
_PLAIN_ADDRESS = re.compile(r"https?://[A-Za-z0-9.-]{1,100}(?::[0-9]{1,5})?(?:/[A-Za-z0-9_.~-]{1,50}){0,3}")


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What `samehere doctor` found out about a CI server."""

    text: str
    cure: str | None = None
    """What the operator should do. None if all is well."""


class ConfiguredService(Service, Generic[Link, Fetched]):
    """A CI service that the operator lists under `[[ci]]`, with `name` as its `kind`."""

    title: ClassVar[str]
    default_url: ClassVar[str] = ""
    default_api_url: ClassVar[str] = ""
    """The addresses of a hosted service's site and API. Both are empty for other services."""
    has_storage: ClassVar[bool] = True
    """Whether the service may redirect to other hosts for logs and reports."""
    token_is: ClassVar[str]
    """What the operator has to put in `token_env`."""
    after_root: ClassVar[str] = "/"
    """A pattern for what follows the server's own address in a link."""

    def __init__(self, repo: RepoContext, server: CiServer) -> None:
        super().__init__(repo)
        self.server, self.site, self.root = server, self.site_of(server), self.api_of(server)
        services = repo.services
        login = partial(self.login, server, services.settings.environ)
        self.api = ServerApi(services.session, self.api_roots(), login, services.answers, has_storage=self.has_storage)

    @classmethod
    @abc.abstractmethod
    def parse(cls, server: CiServer, link: str) -> Link | None:
        """The ids in a link to a build on this server, or None for any other link."""

    @abc.abstractmethod
    async def fetch(self, link: Link, sha: str) -> Fetched:
        """Fetch the build that is said to be of this commit, with what it has checked out.

        Only `own_build` calls this.
        """

    async def own_build(self, link: Link, sha: str) -> Fetched:
        """The build, for reading or running again. Raises `OtherBuild` if it is another repository's or commit's."""
        build = await self.fetch(link, sha)
        check_source(build.source, self.repo.row.name, sha)
        return build

    def recognises(self, link: str, app: str) -> bool:
        return self.parse(self.server, link) is not None

    @classmethod
    def server_for(cls, link: str, name: str) -> CiServer | None:
        """The `[[ci]]` entry that would have this result read. None if the link does not look like this service's."""
        hosted = [CiServer.model_validate({"kind": cls.name})] if cls.default_url else []
        root = re.match(rf"https?://[^/]+.*?(?={cls.after_root})", link[:300] + "/")
        is_plain = root and _PLAIN_ADDRESS.fullmatch(root[0])
        own = [CiServer.model_construct(kind=cls.name, url=root[0])] if root and is_plain else []
        return next((server for server in (*hosted, *own) if cls.parse(server, link)), None)

    @classmethod
    def site_of(cls, server: CiServer) -> str:
        return server.url or cls.default_url

    @classmethod
    def api_of(cls, server: CiServer) -> str:
        """The address of the server's API.

        A server of the operator's own has its API on its own host, so its token never goes to the hosted one.
        """
        site = origin_of(cls.site_of(server))
        return server.api_url or (cls.default_api_url if site == cls.default_url else site)

    def api_roots(self) -> Sequence[str]:
        return [self.root]

    @property
    def is_quotable(self) -> bool:
        return self.server.token_env is None or self.server.public_excerpts

    @classmethod
    def login(cls, server: CiServer, environ: Mapping[str, str]) -> dict[str, str]:
        if server.token_env is None:
            return {}
        if server.token_env not in environ:
            raise ServiceRefused(401, f"{server.token_env} is not set")
        if not environ[server.token_env].isprintable():
            raise ServiceRefused(401, f"{server.token_env} holds a line break or a control character")
        return cls.token_headers(server, environ[server.token_env])

    @classmethod
    def token_headers(cls, server: CiServer, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    # Re-runs

    @abc.abstractmethod
    async def prepare_rerun(self, rerun: Rerun) -> RerunCall | Literal["running", "sent"]: ...

    async def rerun_call(self, rerun: Rerun) -> RerunCall | Literal["running", "sent"]:
        call = await self.prepare_rerun(rerun)
        if call == "running" and time.time() < rerun.at + DAY:
            await self.repo.enqueue(StartReruns(rerun.pull), at=time.time() + RERUN_POLL_SECONDS)
        if isinstance(call, str):
            return call
        if is_covered(rerun, await self.repo.read(lambda store: store.reruns.of_commit(rerun.sha))):
            return "sent"
        return replace(call, send=partial(self._send, rerun, call.send))

    async def _send(self, rerun: Rerun, send: Callable[[], Awaitable[None]]) -> None:
        """Send a re-run. It was stored as sent before the call, so it is set back to waiting if it is turned away."""
        try:
            await send()
        except TurnedAway:
            key = rerun.sha, rerun.request, rerun.target
            await self.repo.write(lambda store: store.reruns.change(*key, state="waiting"))
            raise

    # Doctor

    @classmethod
    def probe(cls, server: CiServer) -> str | None:
        """An address that refuses a wrong token, whatever the project."""
        return None

    @classmethod
    async def diagnose(cls, server: CiServer, session: aiohttp.ClientSession, environ: Mapping[str, str]) -> Diagnosis:
        """Check that the server answers and accepts the credentials."""
        site, timeout = cls.site_of(server), aiohttp.ClientTimeout(total=DOCTOR_SECONDS)
        try:
            login = cls.login(server, environ)
        except ServiceRefused as refusal:
            wrong = refusal.message.removeprefix(f"{server.token_env} ")
            return Diagnosis(f"{server.token_env}, the token for {site}, {wrong}.", f"Set it to {cls.token_is}.")
        probe = cls.probe(server)
        url, headers = (probe, login) if probe else (f"{cls.api_of(server)}/", {})
        try:
            async with session.get(url, headers=headers, timeout=timeout, allow_redirects=False) as answer:
                return await cls.diagnosis(server, answer, was_probed=probe is not None)
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = str(error) or f"no answer in {DOCTOR_SECONDS} seconds"
            subject = site if url.startswith(site) else f"{site}, at {URL(url).host},"
            return Diagnosis(f"{subject} cannot be reached ({cause}).", "Check its url under [[ci]], and the network.")

    @classmethod
    async def diagnosis(cls, server: CiServer, answer: aiohttp.ClientResponse, was_probed: bool) -> Diagnosis:
        subject, status = f"{cls.title} at {cls.site_of(server)}", answer.status
        if status >= 500 or status == 429:
            return Diagnosis(f"{subject} answers {status}.", "Check that it is running, then run this again.")
        if server.token_env is None and status == 401:
            return Diagnosis(f"{subject} needs a token.", f"Give it token_env under [[ci]], for {cls.token_is}.")
        if server.token_env is None:
            return Diagnosis(f"{subject} answers. Without token_env, only what is public is read.")
        if not was_probed:
            return Diagnosis(f"{subject} answers. {server.token_env} is set, and was not tried.")
        is_page = status == 200 and answer.content_type == "text/html"
        if is_page or status in (203, 401, 403) or 300 <= status < 400:
            cure = f"Set {server.token_env} to {cls.token_is}."
            return Diagnosis(f"{subject} refuses the token in {server.token_env} ({status}).", cure)
        if status != 200:
            return Diagnosis(f"{subject} answers {status} to a check of {server.token_env}, and does not refuse it.")
        return Diagnosis(f"{subject} accepts {server.token_env}.")
