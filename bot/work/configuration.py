"""Reading a repository's configuration files, and checking a pull request's change to them."""

from bot.config import CONFIG_PATH, SHARED_REPOSITORY, Problem, parse_layer
from bot.errors import Refused
from bot.github.pacing import Urgency
from bot.messages.pulls import CONFIG_CHECK, config_check
from bot.work.repository import Repository
from bot.work.writing import Deed, perform


async def load_configuration(repo: Repository) -> None:
    """Read the files again if they may have changed. A broken one leaves its last good version in force."""
    if not (seen := repo.facts.config_stale):
        return
    sources = {"owner": f"{repo.facts.name.partition('/')[0]}/{SHARED_REPOSITORY}", "own": repo.facts.name}
    layers, problems = dict(repo.facts.layers), []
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
        if not layer.problems:
            layers[name] = layer.values
    await repo.change(lambda store: store.unmark_config(seen), layers=layers, config_problems=tuple(problems))
    repo.configure()


async def check_configuration(repo: Repository, number: int, sha: str) -> None:
    for check in await repo.api.check_runs(sha):
        if check.name == CONFIG_CHECK and check.app and check.app.slug == repo.identity.handle:
            return
    problems = parse_layer(await repo.api.file(CONFIG_PATH, sha) or b"").problems
    output = config_check(problems)
    conclusion = "failure" if problems else "success"
    deed = Deed("check", number, Urgency.PULL, f"it changes {CONFIG_PATH}", output["summary"])
    await perform(repo, deed, lambda: repo.api.create_check(CONFIG_CHECK, sha, conclusion, output))


def _located(problem: Problem, repository: str) -> str:
    line = f", line {problem.line}" if problem.line else ""
    return f"{repository}/{CONFIG_PATH}{line}: {problem.message}"
