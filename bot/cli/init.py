"""`samehere init`: write the workflow and the configuration file into the repository at hand."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.exits import Fault

WORKFLOW_PATH = ".github/workflows/samehere.yml"
WORKFLOW_NAME = "Same Here"
# No account's name can have two underscores, so nobody can put an action at this address.
UNKNOWN_ACTION = "OWNER_OF_YOUR_COPY/samehere@main"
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


def init(
    action: Annotated[
        str | None,
        typer.Option(metavar="OWNER/NAME@REF", help="Same Here's repository, if not the one it was installed from."),
    ] = None,
) -> None:
    """Write the workflow that runs the bot with no server, and a configuration file. Overwrites nothing."""
    from bot.config import CONFIG_PATH

    if action is not None and not _ACTION.fullmatch(action):
        raise Fault(f"--action: {action!r} does not name an action. Write it as OWNER/NAME@REF.")
    root = Path(_git(Path.cwd(), "rev-parse", "--show-toplevel") or Path.cwd())
    for name in (WORKFLOW_PATH, CONFIG_PATH):
        if os.path.lexists(root / name):
            _say(f"{name} exists, and is left as it is.")
        else:
            _create(root / name, _workflow(root, action) if name == WORKFLOW_PATH else _configuration(root))
            _say(f"Wrote {name}.")
    _say("The bot starts once the workflow is on the default branch.")
    _say("To retry only known flakes, change the step that runs your tests to these, with your own command:")
    source, _, version = (action or installed_from() or UNKNOWN_ACTION).rpartition("@")
    typer.echo(_TEST_STEPS.format(action=f"{source}/setup@{version}"))


def _workflow(root: Path, action: str | None) -> str:
    if not (action := action or installed_from()):
        _say(
            f"This copy of Same Here did not come from GitHub. In {WORKFLOW_PATH}, replace {UNKNOWN_ACTION} "
            "with a repository that holds it, and a commit or tag. The option --action fills that in."
        )
    # GitHub reads these names as patterns, and refuses the whole file for one such as "C++".
    patterns = [re.sub(r"[\\*?+!\[\]]", r"\\\g<0>", name) for name in _workflow_names(root)]
    return _render("samehere.yml.j2", own_name=WORKFLOW_NAME, workflows=patterns, action=action or UNKNOWN_ACTION)


def installed_from() -> str | None:
    """OWNER/NAME@COMMIT, if pip took this package from github.com or from a clone of a repository there."""
    from importlib.metadata import distributions
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    record = next((each.read_text("direct_url.json") for each in distributions(name="samehere")), None)
    source = json.loads(record or "{}")
    address, commit = source.get("url", ""), source.get("vcs_info", {}).get("commit_id")
    if address.startswith("file:") and (clone := Path(url2pathname(urlsplit(address).path))).joinpath(".git").exists():
        address, commit = _git(clone, "remote", "get-url", "origin"), commit or _git(clone, "rev-parse", "HEAD")
    remote = _REMOTE.fullmatch(address)
    return f"{remote['name']}@{commit}" if remote and remote["host"] == "github.com" and commit else None


def _workflow_names(root: Path) -> list[str]:
    """Of those that have runs of their own. GitHub calls a workflow without a name by its path."""
    import yaml

    from bot.runtime.text import decode

    names = []
    folder = (root / WORKFLOW_PATH).parent
    for file in sorted([*folder.glob("*.yml"), *folder.glob("*.yaml")]):
        path = file.relative_to(root).as_posix()
        try:
            # This loader leaves all values as text; the others take the key `on` for a boolean.
            workflow = yaml.load(decode(file.read_bytes()), yaml.BaseLoader)
        except (OSError, RecursionError, yaml.YAMLError):
            workflow = None
        if not isinstance(workflow, dict) or not workflow.get("on"):
            _say(f"{path} is no workflow that can be read, so it is left out of the list.")
        elif workflow["on"] != "workflow_call" and list(workflow["on"]) != ["workflow_call"]:
            names.append(str(workflow.get("name") or path))
    # A workflow that names itself is invalid.
    return [name for name in dict.fromkeys(names) if name.casefold() != WORKFLOW_NAME.casefold()]


def _configuration(root: Path) -> str:
    from github import GithubException

    from bot.runtime.settings import SettingsError

    label, unread = None, "The repository's labels were not read."
    try:
        label = _flaky_label(root)
    except (Fault, SettingsError) as error:
        _say(f"{unread} {error}")
    except GithubException as error:
        _say(f"{unread} GitHub answered {error.status}; check that GITHUB_TOKEN has access to it.")
    except (OSError, ValueError):
        _say(f"{unread} GitHub gave no usable answer.")
    _say(f"New issues get the label {label}." if label else "New issues get the labels Test and Flaky.")
    return _render("samehere.toml.j2", label=label)


def _flaky_label(root: Path) -> str | None:
    """Of several, the one on the most issues."""
    from github import Auth, Github

    from bot.cli.inputs import repository_name
    from bot.matching import is_flaky_label
    from bot.runtime.network import pygithub_options
    from bot.runtime.settings import load_token_settings

    # A .env here belongs to the repository, and could send the token elsewhere.
    settings = load_token_settings(read_dotenv=False)
    remote = _REMOTE.fullmatch(_git(root, "remote", "get-url", "origin"))
    name = settings.environ.get("GITHUB_REPOSITORY") or (remote and remote["name"])
    is_elsewhere = remote and not remote["host"].endswith("github.com")
    if remote and is_elsewhere and not settings.environ.keys() & {"GITHUB_API_URL", "GITHUB_REPOSITORY"}:
        raise Fault(f"The remote is on {remote['host']}, so that takes GITHUB_API_URL or GITHUB_REPOSITORY.")
    if not (settings.token and name):
        raise Fault("That takes GITHUB_TOKEN, and a remote called origin or GITHUB_REPOSITORY.")
    with (
        pygithub_options(settings.environ) as options,
        Github(base_url=settings.api_url, auth=Auth.Token(settings.token), lazy=True, **options) as github,
    ):
        repository = github.get_repo(repository_name(name))
        labels = [label.name for label in repository.get_labels() if is_flaky_label(label.name)]
        labels = sorted(labels, key=len)[:LABELS_COMPARED]
        if len(labels) > 1:
            labels.sort(key=lambda label: -len(repository.get_issues(state="all", labels=[label]).get_page(0)))
        return next(iter(labels), None)


def _git(folder: Path, *arguments: str) -> str:
    """Empty if git is missing or has no answer."""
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
