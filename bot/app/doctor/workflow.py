"""Checks the set-up of a repository that runs the bot as a workflow."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from bot.app.doctor.findings import Finding, about, fault, ok, warning
from bot.app.workflow.files import PERMISSIONS, UNKNOWN_ACTION, WorkflowFile, mapping, steps_of
from bot.app.workflow.lookups import Lookups, looking_up
from bot.config import CONFIG_PATH, matches_any, parse_layer
from bot.runtime.settings import Settings

UPLOAD_ACTION = "actions/upload-artifact"
RUNS_CHECKED = 30
WRITE_AGAIN = "Delete the file, and run samehere init again."


def examine_workflow(
    settings: Settings, root: Path, files: Sequence[WorkflowFile], repository: str | None
) -> Iterator[tuple[str, Finding]]:
    """Check the bot's workflow, its configuration and its set-up on GitHub.

    `files` are the checkout's workflows, the bot's among them.
    """
    own = next(file for file in files if file.is_own)
    yield from about("Workflow", _check_file(own, files))
    yield from about("Configuration", _check_configuration(root))
    if not (settings.token and repository):
        unchecked = "Nothing was checked on GitHub: who may use the action, allowed actions, the storage quota."
        cure = "Set GITHUB_TOKEN (`gh auth token`), and GITHUB_REPOSITORY unless the remote origin names it."
        yield "GitHub", warning(unchecked, cure)
        return
    yield from about("GitHub", _check_on_github(settings, repository, own, root))


def _job_and_action(own: WorkflowFile) -> tuple[dict[str, Any], str]:
    uses = [(job, str(step["uses"])) for job in own.jobs for step in steps_of(job) if "uses" in step]
    return next((pair for pair in uses if not pair[1].startswith("actions/")), ({}, ""))


def _check_file(own: WorkflowFile, files: Sequence[WorkflowFile]) -> Iterator[Finding]:
    job, action = _job_and_action(own)
    if not action:
        yield fault(f"{own.path} is no workflow that uses the action.", WRITE_AGAIN)
        return
    if action == UNKNOWN_ACTION:
        yield fault(
            f"{own.path} has the placeholder {action}.", "Name a repository that holds Same Here, and a commit."
        )
    else:
        yield ok(f"{own.path} uses {action}.")
    granted = job.get("permissions", own.content.get("permissions"))
    if granted != "write-all" and (
        missing := [
            f"{name}: {level}"
            for name, level in PERMISSIONS.items()
            if mapping(granted).get(name) not in (level, "write")
        ]
    ):
        yield fault(f"Its job lacks the permissions {', '.join(missing)}.", "Add them under the job's permissions.")
    if not (job.get("concurrency") or own.content.get("concurrency")):
        yield warning("Two of its runs can write at once.", "Give the job `concurrency: samehere`.")
    listed = mapping(own.triggers.get("workflow_run")).get("workflows", [])
    listed = [listed] if isinstance(listed, str) else listed
    if not {"*", "**"}.intersection(listed):
        for file in files:
            if file.may_run_tests and file.name not in listed and file.pattern not in listed:
                cure = f'Add "{file.pattern}" to on.workflow_run.workflows.'
                yield warning(f"The failures of {file.path} wait for the next scheduled run.", cure)


def _own_settings(root: Path) -> bytes:
    return (root / CONFIG_PATH).read_bytes() if (root / CONFIG_PATH).exists() else b""


def _check_configuration(root: Path) -> Iterator[Finding]:
    problems = parse_layer(_own_settings(root)).problems
    yield from (fault(f"{CONFIG_PATH}: {problem}", "Correct the file.") for problem in problems)
    if not problems:
        yield ok(f"{CONFIG_PATH} {'is valid' if _own_settings(root) else 'is absent, so the defaults apply'}.")


def _check_on_github(settings: Settings, name: str, own: WorkflowFile, root: Path) -> Iterator[Finding]:
    with looking_up(settings, name) as github:
        if (repository := github.get()) is None:
            yield fault(f"GITHUB_TOKEN cannot read {name}.", "Use a token that can, or correct GITHUB_REPOSITORY.")
            return
        page, action = f"{settings.web_url}/{name}", _job_and_action(own)[1]
        if github.get(f"/contents/{own.path}") is None:
            yield warning(f"{own.path} is not on {repository['default_branch']} yet.", "Commit it, and push it there.")
        if action and action != UNKNOWN_ACTION and not action.startswith("./"):
            yield from _check_access(github, action, repository["private"], settings.web_url)
            yield from _check_policy(github, action, f"{page}/settings/actions")
        yield from _check_runs(github, own, page)
        if repository["private"] and _runs_hourly(own):
            yield warning("Its hourly schedule costs this private repository 720 minutes a month.", WRITE_AGAIN)
        ignored = _keys(github.unreadable_defaults()) - _keys(_own_settings(root))
        if ignored:
            yield fault(
                f"{github.owners_repository} is private, so the workflow ignores its {', '.join(sorted(ignored))}.",
                f"Copy these settings into {CONFIG_PATH}.",
            )


def _keys(file: bytes) -> set[str]:
    values = parse_layer(file).values
    tables = {name: value for name, value in values.items() if isinstance(value, dict)}
    return {*(values.keys() - tables.keys()), *(f"{name}.{key}" for name, table in tables.items() for key in table)}


def _runs_hourly(own: WorkflowFile) -> bool:
    crons = [str(mapping(entry).get("cron", "")) for entry in own.triggers.get("schedule") or ()]
    return any(cron.split()[1:] == ["*"] * 4 for cron in crons)


def _check_access(github: Lookups, action: str, is_private: bool, web_url: str) -> Iterator[Finding]:
    """Check that this repository may use the action.

    A private repository's action serves only its owner's other private repositories, and only once it is shared.
    """
    source = "/".join(action.partition("@")[0].split("/")[:2])
    page = f"{web_url}/{source}/settings/actions"
    if (copy := github.get("", source)) is None:
        cure = f"Check its name. If it is a private copy, share it under Access at {page}"
        yield warning(f"GITHUB_TOKEN cannot see {source}, which holds the action.", cure)
    elif not copy["private"] or source.casefold() == github.name.casefold():
        yield ok(f"The workflow can fetch the action from {source}.")
    elif not is_private:
        yield fault(f"{source} is private, and no public repository can use its action.", "Use a public copy.")
    else:
        level = (github.get("/actions/permissions/access", source) or {}).get("access_level")
        has_same_owner = source.partition("/")[0].casefold() == github.name.partition("/")[0].casefold()
        if level is None:
            yield warning(f"{source} is private, and only its admins see if it is shared.", f"Check Access at {page}")
        elif level == "enterprise" or (level != "none" and has_same_owner):
            yield ok(f"{source} is private, and shares its action with this repository.")
        else:
            cure = f"Share it under Access at {page}" if has_same_owner else "Use a public copy, or one of your own."
            yield fault(f"{source} is private, and does not share its action with this repository.", cure)


def _check_policy(github: Lookups, action: str, page: str) -> Iterator[Finding]:
    if (policy := github.get("/actions/permissions")) is None:
        cure = f"If there is a list at {page}, it has to allow {action} and {UPLOAD_ACTION}."
        yield warning("Only an admin's token sees whether an allow-list of actions blocks this one.", cure)
        return
    if not policy["enabled"]:
        yield fault("Actions are turned off in this repository.", f"Turn them on at {page}")
        return
    # The owner's own actions are always allowed.
    is_owners = action.partition("/")[0].casefold() == github.name.partition("/")[0].casefold()
    blocked = [UPLOAD_ACTION] if is_owners else [action, UPLOAD_ACTION]
    if policy.get("allowed_actions", "all") == "all":
        blocked = []
    elif policy["allowed_actions"] == "selected":
        allowed = github.get("/actions/permissions/selected-actions") or {}
        patterns = [
            *allowed.get("patterns_allowed", ()),
            *(["actions/*"] if allowed.get("github_owned_allowed") else ()),
        ]
        # The action pins the uploader to a commit, so a pattern for one of its tags does not serve.
        blocked = [name for name in blocked if not matches_any(name if "@" in name else f"{name}@", patterns)]
    if blocked:
        cure = f"Allow {' and '.join(name.partition('@')[0] + '@*' for name in blocked)} at {page}"
        yield fault(f"The allow-list of actions blocks {' and '.join(blocked)}.", cure)
    elif policy.get("sha_pinning_required") and not re.search(r"@[0-9a-f]{40}$", action):
        yield fault("This repository runs only actions that are pinned to a commit.", f"Pin {action} to a full SHA.")
    else:
        yield ok("The repository allows the actions that the workflow uses.")


def _check_runs(github: Lookups, own: WorkflowFile, page: str) -> Iterator[Finding]:
    address = f"/actions/workflows/{PurePosixPath(own.path).name}"
    if (state := (github.get(address) or {}).get("state", "active")) != "active":
        yield fault(f"GitHub does not run the workflow ({state}).", f"Enable it at {page}{address}")
    runs = (github.get(f"{address}/runs", status="completed", per_page=RUNS_CHECKED) or {}).get("workflow_runs", ())
    latest = next((run for run in runs if run["conclusion"] not in ("skipped", "cancelled")), None)
    if latest is None:
        yield ok("No run has ended yet. A full artifact quota would show in the first.")
    elif latest["conclusion"] == "success":
        yield ok(f"The latest run, at {latest['created_at']}, passed, and so had room for its artifact.")
    else:
        jobs = (github.get(f"/actions/runs/{latest['id']}/jobs") or {}).get("jobs", ())
        notes = [note for job in jobs for note in github.get(f"/check-runs/{job['id']}/annotations") or ()]
        if any("storage quota" in str(note.get("message")) for note in notes):
            cure = "Delete other artifacts, or raise the spending limit. GitHub counts them again within 12 hours."
            yield fault("The artifact storage quota is full, so no run can keep its state.", cure)
        else:
            yield fault(f"The latest run ended in {latest['conclusion']}.", f"See why at {latest['html_url']}")
