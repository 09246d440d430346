"""Reads a repository's configuration files."""

from bot.config import CONFIG_PATH, SHARED_REPOSITORY, Layer, Problem, overrides_while_broken, parse_layer
from bot.ingest import dirty
from bot.queue.context import RepoContext
from bot.runtime.errors import Refused
from bot.store.repo_store import Store

_NO_GOOD_VERSION = Problem(
    None, "Until it is fixed, its valid keys apply, and the bot opens no issue and quotes no log."
)


async def load_configuration(repo: RepoContext) -> None:
    """Read the files again if they may have changed. A broken one never replaces its last good version."""
    if not (seen := repo.row.config_stale):
        return
    sources = {"owner": f"{repo.row.name.partition('/')[0]}/{SHARED_REPOSITORY}", "own": repo.row.name}
    layers, problems = dict(repo.row.layers), []
    for name, repository in sources.items():
        try:
            content = await repo.api.file(CONFIG_PATH, repository=repository if name == "owner" else None)
            layer = parse_layer(content or b"")
        except Refused as refusal:
            if name == "owner":  # The App need not be installed on the owner's repository.
                continue
            had_dry_run = bool(layers.get("own dry run", {}).get("dry_run"))
            layer = Layer(
                problems=(Problem(None, f"It cannot be read: {refusal.message}"),), asks_for_dry_run=had_dry_run
            )
        # The stored key says "dry run", and holds all that is overridden while the file is broken.
        if layer.problems:
            last_good = layers.get(name, {})
            layers[f"{name} dry run"] = overrides_while_broken(layer, last_good)
            shown = layer.problems if last_good else (*layer.problems, _NO_GOOD_VERSION)
            problems += [_located(problem, repository) for problem in shown]
        else:
            layers |= {name: layer.values, f"{name} dry run": {}}

    def note(store: Store) -> None:
        store.unmark_config(seen)
        if layers != repo.row.layers:
            dirty.other_fact_changed(store)

    await repo.change(note, layers=layers, config_problems=tuple(problems))
    repo.configure()


def _located(problem: Problem, repository: str) -> str:
    line = f", line {problem.line}" if problem.line else ""
    return f"{repository}/{CONFIG_PATH}{line}: {problem.message}"
