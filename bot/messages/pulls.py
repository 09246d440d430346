"""A pull request's one comment, and the check on a change to the configuration."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.config import CONFIG_PATH, Config, Problem
from bot.messages.flake_commands import repeating, reproducing
from bot.messages.markdown import TEXT_LIMIT, counted, render
from bot.messages.markers import Marker, MarkerCorrection, with_marker
from bot.model.repos import Repo
from bot.policy.cases import Case
from bot.policy.hits import match_reason, may_quote
from bot.policy.matches import is_closed_for_good
from bot.policy.reruns import would_rerun_work
from bot.policy.verdicts import Judged, PullStatus, Verdict, can_be_filed, claims_to_fix, is_unproven_change

CONFIG_CHECK = "Same Here configuration"
CORRECTIONS_KEPT = 60


@dataclass(frozen=True, slots=True)
class Entry:
    """One test or error with one verdict, however many jobs and parameters it failed in."""

    verdict: Verdict
    case: Case
    links: Sequence[tuple[str, str]]
    variants: int
    times: int
    quote: bool
    reason: str
    fixes_it: bool


def pull_comment(status: PullStatus, all_passed: bool, handle: str, repo: Repo, config: Config) -> str:
    """The comment with a pull request's verdicts.

    It holds no count of failures elsewhere, so that it needs an edit only when a verdict changes.
    """
    entries, explained = _entries(status.judged, config), {judged.case.job.key for judged in status.judged}
    quotes = config.issues.excerpts
    unexplained = [
        (job, job.key in explained, job.unexplained if quotes and (job.quotable or repo.private) else None)
        for job in status.unexplained
    ]
    marker = Marker("pull", corrections=tuple(map(MarkerCorrection.of, status.corrections[-CORRECTIONS_KEPT:])))
    # Long names and errors can outgrow the limit, and then fewer are shown.
    for rows in (30, 10, 3, 1):
        text = render(
            "pull",
            status=status,
            own=[entry for entry in entries if entry.verdict.needs_a_look],
            known=[entry for entry in entries if not entry.verdict.needs_a_look],
            unexplained=unexplained,
            all_passed=all_passed,
            offers_rerun=would_rerun_work(status),
            offers_flaky=any(can_be_filed(judged, config, repo.has_issues) for judged in status.judged),
            default_branch=repo.default_branch,
            closed_for_good=is_closed_for_good,
            repeating=repeating,
            reproducing=reproducing,
            is_unproven_change=is_unproven_change,
            handle=handle,
            rows=rows,
        )
        if len(text := with_marker(text, marker)) <= TEXT_LIMIT:
            break
    return text


def _entries(verdicts: Sequence[Judged], config: Config) -> list[Entry]:
    """One entry for each test and verdict, in the order of the comment."""
    groups: dict[tuple[Verdict, str], list[Case]] = defaultdict(list)
    for judged in verdicts:
        groups[judged.verdict, judged.case.occurrence.fingerprint].append(judged.case)
    entries = []
    for (verdict, _), cases in groups.items():
        case = cases[0]
        first_in_job = {failed.job.key: failed for failed in reversed(cases)}.values()
        links = sorted((first.job.name, first.job.link(first.occurrence.found.step_line)) for first in first_in_job)
        variants = len({variant.occurrence.id for variant in cases})
        quote, reason = may_quote(case, config), match_reason(case, config)
        entries.append(Entry(verdict, case, links, variants, case.times_failed, quote, reason, claims_to_fix(case)))
    return sorted(entries, key=lambda entry: list(Verdict).index(entry.verdict))


def config_check(problems: Sequence[Problem]) -> dict[str, Any]:
    """The output of the check run on a pull request that changes the configuration."""
    shown = problems[:50]  # GitHub takes no more annotations at once
    annotations = [
        {
            "path": CONFIG_PATH,
            "start_line": problem.line or 1,
            "end_line": problem.line or 1,
            "annotation_level": "failure",
            "message": problem.message,
        }
        for problem in shown
    ]
    return {
        "title": counted(len(problems), "mistake") if problems else "The configuration is valid",
        "summary": render("config_check", path=CONFIG_PATH, problems=shown),
        "annotations": annotations,
    }
