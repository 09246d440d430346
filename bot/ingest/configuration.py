"""Reads a repository's configuration files."""

from bot.config import CONFIG_PATH, SHARED_REPOSITORY, Problem, parse_layer
from bot.queue.context import RepoContext
from bot.runtime.errors import Refused


async def load_configuration(repo: RepoContext) -> None:
    """Read the files again if they may have changed.

    A broken one leaves its last good version in force, and a dry run that it asks for is obeyed all the same.
    """
    if not (seen := repo.row.config_stale):
        return
    sources = {"owner": f"{repo.row.name.partition('/')[0]}/{SHARED_REPOSITORY}", "own": repo.row.name}
    layers, problems = dict(repo.row.layers), []
    for name, repository in sources.items():
        try:
            content = await repo.api.file(CONFIG_PATH, repository=repository if name == "owner" else None)
        except Refused as refusal:
            # The App need not be installed on the owner's repository.
            if name == "own":
                problems.append(f"{repository}/{CONFIG_PATH} cannot be read: {refusal.message}")
            continue
        layer = parse_layer(content or b"")
        problems += [_located(problem, repository) for problem in layer.problems]
        layers[f"{name} dry run"] = {"dry_run": True} if layer.asks_for_dry_run else {}
        if not layer.problems:
            layers[name] = layer.values
    await repo.change(lambda store: store.unmark_config(seen), layers=layers, config_problems=tuple(problems))
    repo.configure()


def _located(problem: Problem, repository: str) -> str:
    line = f", line {problem.line}" if problem.line else ""
    return f"{repository}/{CONFIG_PATH}{line}: {problem.message}"
