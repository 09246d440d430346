"""What a pull request changes: only documentation, or the bot's configuration."""

from bot.config import CONFIG_PATH
from bot.facts import Pull
from bot.github import payloads
from bot.policy.evidence import is_documentation
from bot.work.configuration import check_configuration
from bot.work.repository import Repository

# GitHub lists no more files than this, so nothing can be said of a larger change.
MOST_FILES = 3000


async def inspect(repo: Repository, number: int) -> None:
    pull = await repo.read(lambda store: store.pulls.get(number))
    if pull and pull.is_open:
        files = await list_files(repo, pull)
        if any(file.filename == CONFIG_PATH and file.status != "removed" for file in files):
            await check_configuration(repo, number, pull.head_sha)


async def list_files(repo: Repository, pull: Pull) -> list[payloads.ChangedFile]:
    files = await repo.api.changed_files(pull.number)
    paths = [path for file in files for path in (file.filename, file.previous_filename) if path]
    docs_only = len(files) < MOST_FILES and is_documentation(paths)
    await repo.write(lambda store: store.pulls.change(pull.number, listed_sha=pull.head_sha, docs_only=docs_only))
    return files
