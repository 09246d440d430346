"""Finds the owners of listed tests in CODEOWNERS."""

import asyncio
from collections.abc import Mapping
from functools import partial

from bot.failures import Failure
from bot.policy.owners import CODEOWNERS_PATHS, owners_of_test
from bot.queue.context import RepoContext
from bot.queue.tasks import FindOwners
from bot.store.repo_store import Store

TESTS_AT_ONCE = 500


async def find_owners(repo: RepoContext, work: FindOwners) -> None:
    while tests := await repo.read(lambda store: store.failed_tests.without_owners(TESTS_AT_ONCE)):
        owners = {test.fingerprint: await owners_of(repo, test.failure) if test.failure else () for test in tests}
        await repo.write(partial(_save, owners))


def _save(owners: Mapping[str, tuple[str, ...]], store: Store) -> None:
    store.failed_tests.change_each([((fingerprint,), {"owners": names}) for fingerprint, names in owners.items()])
    shown = store.statuses.having(fingerprint=owners)
    store.failed_tests.mark(*{status.fingerprint for status in shown if status.owners != owners[status.fingerprint]})


async def codeowners_file(repo: RepoContext) -> bytes:
    """The content of the repository's CODEOWNERS; empty if there is none."""
    answers, key = repo.services.answers, (repo.row.id, "codeowners")
    codeowners: bytes | None = answers.get(key)
    if codeowners is None:
        for path in CODEOWNERS_PATHS:
            if (codeowners := await repo.api.file(path)) is not None:
                break
        codeowners = answers[key] = codeowners or b""
    return codeowners


async def owners_of(repo: RepoContext, failure: Failure) -> tuple[str, ...]:
    services = repo.services
    if not (codeowners := await codeowners_file(repo)):
        return ()
    if (paths := services.trees.get(repo.row.id)) is None:
        paths = services.trees[repo.row.id] = frozenset(await repo.api.paths(repo.row.default_branch))
    return await asyncio.to_thread(owners_of_test, codeowners, failure, paths)
