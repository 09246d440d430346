"""`samehere init`: write the workflow and the configuration file into the repository at hand."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.exits import Fault

if TYPE_CHECKING:
    from bot.app.workflow.lookups import Lookups
    from bot.runtime.settings import Settings

LABELS_COMPARED = 5
_TEST_STEPS = """
      - uses: {action}
      - run: samehere test -- pytest
        env:
          GITHUB_TOKEN: ${{{{ github.token }}}}  # with the permissions contents: read and issues: read
"""

# acme/samehere@v1, acme/tools/samehere@4f1c0de
_ACTION = re.compile(r"[\w.-]+(?:/[\w.-]+)+@\w[\w./+-]*", re.ASCII)
# git@github.com:acme/widgets.git, https://me@github.com/acme/widgets, ssh://git@github.com:22/acme/widgets/
_REMOTE = re.compile(
    r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?[:/](?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII
)


@dataclass
class Facts:
    """What GitHub has told of the repository. The defaults are right for one of which nothing is known."""

    label: str | None = None
    is_public: bool = False
    commit: str | None = None
    """The commit that the action's ref stands for."""
    defaults: bytes = b""
    """The owner's configuration file, where a workflow cannot read it."""


def init(
    action: Annotated[
        str | None,
        typer.Option(metavar="OWNER/NAME@REF", help="Same Here's repository, if not the one it was installed from."),
    ] = None,
) -> None:
    """Write the workflow that runs the bot with no server, and a configuration file. Overwrites nothing."""
    from bot.app.workflow.files import UNKNOWN_ACTION, WORKFLOW_PATH
    from bot.config import CONFIG_PATH

    if action is not None and not _ACTION.fullmatch(action):
        raise Fault(f"--action: {action!r} does not name an action. Write it as OWNER/NAME@REF.")
    root, action = checkout_root(), action or installed_from()
    missing = [name for name in (WORKFLOW_PATH, CONFIG_PATH) if not os.path.lexists(root / name)]
    facts = _ask_github(root, action) if missing else Facts()
    for name in (WORKFLOW_PATH, CONFIG_PATH):
        if name in missing:
            _create(root / name, _workflow(root, action, facts) if name == WORKFLOW_PATH else _configuration(facts))
            _say(f"Wrote {name}.")
        else:
            _say(f"{name} exists, and is left as it is.")
    if facts.defaults:
        advice = "Its settings are copied" if CONFIG_PATH in missing and not facts.is_public else "Copy its settings"
        _say(f"The owner's .github repository is private, so a workflow cannot read it. {advice} into {CONFIG_PATH}.")
    _say("The bot starts once the workflow is on the default branch. `samehere doctor` checks the set-up.")
    _say("To retry only known flakes, change the step that runs your tests to these, with your own command:")
    source, _, version = (action or UNKNOWN_ACTION).rpartition("@")
    typer.echo(_TEST_STEPS.format(action=f"{source}/setup@{facts.commit or version}"))


def checkout_root() -> Path:
    return Path(_git(Path.cwd(), "rev-parse", "--show-toplevel") or Path.cwd())


def _workflow(root: Path, action: str | None, facts: Facts) -> str:
    from bot.app.workflow.files import UNKNOWN_ACTION, WORKFLOW_NAME, WORKFLOW_PATH, workflow_files

    if not action:
        _say(
            f"This copy of Same Here did not come from GitHub. In {WORKFLOW_PATH}, replace {UNKNOWN_ACTION} "
            "with a repository that holds it, and a commit. The option --action fills that in."
        )
    elif not (facts.commit or _is_pinned(action)):
        _say(f"{action} could not be pinned to a commit. It is safer to write the commit's full SHA after the @.")
    files = list(workflow_files(root))
    for file in files:
        if not file.triggers:
            _say(f"{file.path} is no workflow that can be read, so it is left out of the list.")
        elif not (file.may_run_tests or file.is_own or list(file.triggers) == ["workflow_call"]):
            _say(f"{file.path} seems to run no tests, so it does not start the bot. If it does, add it to the list.")
    return _render(
        "samehere.yml.j2",
        own_name=WORKFLOW_NAME,
        workflows=list(dict.fromkeys(file.pattern for file in files if file.may_run_tests)),
        action=action or UNKNOWN_ACTION,
        is_pinned=_is_pinned(action or ""),
        commit=facts.commit,
        is_public=facts.is_public,
    )


def _is_pinned(action: str) -> bool:
    return re.search(r"@[0-9a-f]{40}$", action) is not None


def installed_from() -> str | None:
    """OWNER/NAME@COMMIT, if pip took this package from github.com or from a clone of a repository there."""
    from importlib.metadata import distributions
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    record = next((package.read_text("direct_url.json") for package in distributions(name="samehere")), None)
    source = json.loads(record or "{}")
    address, commit = source.get("url", ""), source.get("vcs_info", {}).get("commit_id")
    if address.startswith("file:") and (clone := Path(url2pathname(urlsplit(address).path))).joinpath(".git").exists():
        address, commit = _git(clone, "remote", "get-url", "origin"), commit or _git(clone, "rev-parse", "HEAD")
    remote = _REMOTE.fullmatch(address)
    return f"{remote['name']}@{commit}" if remote and remote["host"] == "github.com" and commit else None


def _configuration(facts: Facts) -> str:
    from bot.config import parse_layer
    from bot.runtime.text import decode

    if facts.defaults and not facts.is_public:
        return f"# A copy of the owner's defaults, which a workflow cannot read.\n{decode(facts.defaults)}"
    _say(f"New issues get the label {facts.label}." if facts.label else "New issues get the labels Test and Flaky.")
    # A private file is not copied into a public repository, but its dry run has to hold there.
    defaults = parse_layer(facts.defaults)
    dry_run = defaults.asks_for_dry_run or bool(defaults.values.get("dry_run"))
    return _render("samehere.toml.j2", label=facts.label, dry_run=dry_run)


def _ask_github(root: Path, action: str | None) -> Facts:
    from github import GithubException

    from bot.app.workflow.lookups import looking_up
    from bot.runtime.settings import SettingsError, load_token_settings

    facts, unread = Facts(), "The repository's labels and its owner's defaults were not read."
    try:
        # A .env here belongs to the repository, and could send the token elsewhere.
        settings = load_token_settings(read_dotenv=False)
        with looking_up(settings, repository_at(root, settings)) as github:
            facts.label = _flaky_label(github)
            facts.is_public = not (github.get() or {}).get("private", True)
            if action and not _is_pinned(action):
                source, _, ref = action.partition("@")
                commit = github.get(f"/commits/{ref}", "/".join(source.split("/")[:2]), per_page=1) or {}
                facts.commit = commit["sha"] if _is_pinned(f"@{commit.get('sha')}") else None
            facts.defaults = github.unreadable_defaults()
    except (Fault, SettingsError) as error:
        _say(f"{unread} {error}")
    except GithubException as error:
        _say(f"{unread} GitHub answered {error.status}; check that GITHUB_TOKEN has access to it.")
    except (OSError, ValueError):
        _say(f"{unread} GitHub gave no usable answer.")
    return facts


def repository_at(root: Path, settings: "Settings") -> str:
    """OWNER/NAME of this checkout, to be read with the token. Raises a fault if either is unknown."""
    from bot.cli.inputs import repository_name

    remote = _REMOTE.fullmatch(_git(root, "remote", "get-url", "origin"))
    name = settings.environ.get("GITHUB_REPOSITORY") or (remote and remote["name"])
    is_elsewhere = remote and not remote["host"].endswith("github.com")
    if remote and is_elsewhere and not settings.environ.keys() & {"GITHUB_API_URL", "GITHUB_REPOSITORY"}:
        raise Fault(f"The remote is on {remote['host']}. To read them, set GITHUB_API_URL or GITHUB_REPOSITORY.")
    if not (settings.token and name):
        raise Fault("To read them, set GITHUB_TOKEN, and either add a remote named origin or set GITHUB_REPOSITORY.")
    return repository_name(name)


def _flaky_label(github: "Lookups") -> str | None:
    """The repository's label for flaky tests. Of several, it is the one on the most issues."""
    from bot.matching import is_flaky_label

    repository = github.github.get_repo(github.name)
    labels = [label.name for label in repository.get_labels() if is_flaky_label(label.name)]
    labels = sorted(labels, key=len)[:LABELS_COMPARED]
    if len(labels) > 1:
        labels.sort(key=lambda label: -len(repository.get_issues(state="all", labels=[label]).get_page(0)))
    return next(iter(labels), None)


def _git(folder: Path, *arguments: str) -> str:
    """What git prints. Empty if git is missing or has no answer."""
    try:
        result = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return os.fsdecode(result.stdout).strip()


def _render(template: str, **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(loader=jinja2.PackageLoader("bot.cli"), trim_blocks=True)
    # JSON's strings and lists are also YAML's and TOML's.
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(template).render(values).rstrip() + "\n"


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode(errors="replace"))
    except OSError as error:
        raise Fault(f"Cannot write {path}: {error.strerror}.") from error


def _say(text: str) -> None:
    from bot.cli.terminal import one_line

    typer.echo(one_line(text))
