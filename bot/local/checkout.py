"""What git knows of the folder in which the tests run."""

import os
import re
import subprocess
from collections.abc import Iterable
from urllib.parse import urlsplit

from bot.local.actions import event_field
from bot.runtime.settings import SettingsError

# https://github.com/acme/widgets.git      git@github.com:acme/widgets
_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+)?[:/](?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?")
_COMMITS_FETCHED = 200
_NAMES_LOOKED_UP = 80
_SECONDS = 120


def git(*arguments: str) -> str | None:
    """What git prints. None if it fails, is missing, or would ask for a password."""
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    try:
        result = subprocess.run(["git", *arguments], capture_output=True, check=True, env=environment, timeout=_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(result.stdout).rstrip("\n")


def repository_name(web_url: str) -> str:
    """OWNER/NAME, from GITHUB_REPOSITORY, or from the remote `origin` if that is on this GitHub."""
    if name := os.environ.get("GITHUB_REPOSITORY", "").strip():
        if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
            raise SettingsError("GITHUB_REPOSITORY does not name a repository. Write it as OWNER/NAME.")
        return name
    remote, host = _REMOTE.fullmatch(git("remote", "get-url", "origin") or ""), urlsplit(web_url).hostname
    if remote is None or remote["host"].removeprefix("ssh.").lower() != host:
        raise SettingsError(f"This folder has no remote called origin on {host}. Set GITHUB_REPOSITORY to OWNER/NAME.")
    return remote["name"]


def default_base() -> str:
    """The branch that this change is going into."""
    named = (
        os.environ.get("GITHUB_BASE_REF")
        or event_field("merge_group", "base_sha")
        or event_field("repository", "default_branch")
        or git("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    )
    return str(named or ("master" if _commit("master") and not _commit("main") else "main"))


def changed_files(base: str) -> list[str] | None:
    """The files in this folder that were added or changed since the work left `base`. None if git cannot tell."""
    if base.startswith("-") or not (start := _fork_point(base)):
        return None
    changed = git("diff", "--name-only", "-z", "--relative", "--no-renames", "--diff-filter=d", start, "--")
    untracked = git("ls-files", "-z", "--others", "--exclude-standard")
    return None if changed is None else sorted(filter(None, f"{changed}\0{untracked or ''}".split("\0")))


def files_holding(pattern: str) -> list[str]:
    """The tracked files in this folder in which this extended regular expression stands, in any case."""
    return list(filter(None, (git("grep", "-lziIE", "-e", pattern) or "").split("\0")))


def defined_in_several_files(names: Iterable[str]) -> set[str]:
    """The names and titles among these that more than one file gives to a test."""
    shared = set()
    for name in list(dict.fromkeys(names))[:_NAMES_LOOKED_UP]:
        text = re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", name)
        function, title = rf"(def|func|fn|fun|void|function) +{text} *\(", rf"""(it|test)[ (]+["'`]{text}["'`]"""
        if len((git("grep", "-lIE", "-e", function, "-e", title) or "").splitlines()) > 1:
            shared.add(name)
    return shared


def _fork_point(base: str) -> str | None:
    """The commit at which this checkout left its base.

    A shallow checkout, which is the default in CI, lacks both the base and the history, so they are fetched.
    """
    for name in (f"origin/{base}", base) if os.environ.get("CI") else (base, f"origin/{base}"):
        if (commit := _commit(name)) and (shared := git("merge-base", commit, "HEAD")):
            return shared
    wanted = [base.removeprefix("origin/")]
    if git("rev-parse", "--is-shallow-repository") == "true":
        wanted = [f"--depth={_COMMITS_FETCHED}", *wanted]
        # The base comes first, so FETCH_HEAD names it. The remote may not have this checkout's own commit.
        attempts = [[*wanted, _commit("HEAD") or "HEAD"], wanted]
    else:
        attempts = [wanted]
    if not any(git("fetch", "--quiet", "--no-tags", "origin", *attempt) is not None for attempt in attempts):
        return None
    return git("merge-base", "FETCH_HEAD", "HEAD") or _commit("FETCH_HEAD")


def _commit(name: str) -> str | None:
    return git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
