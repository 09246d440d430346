"""Whether a pull request's failure is its own. When in doubt, it is."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.config import Config
from bot.facts import Issue
from bot.matching import is_flaky_label
from bot.policy.case import BROKEN_STREAK, Case, Home


class Verdict(enum.StrEnum):
    """In the order in which the comment lists them. The values are stored."""

    NEW = "new"
    DIFFERENT = "different"
    REPORTED = "reported"
    BROKEN = "broken"
    INFRASTRUCTURE = "infrastructure"
    KNOWN = "known"

    @property
    def needs_a_look(self) -> bool:
        return self in (Verdict.NEW, Verdict.DIFFERENT, Verdict.REPORTED)

    @property
    def may_pass_on_rerun(self) -> bool:
        return self in (Verdict.INFRASTRUCTURE, Verdict.KNOWN)


@dataclass(frozen=True, slots=True)
class Judged:
    case: Case
    verdict: Verdict


def fixed_issues(text: str, repository: str) -> tuple[int, ...]:
    """The issues that a pull request's title or body says it fixes."""
    text = re.sub(r"<!--.*?(?:-->|$)", "", text, flags=re.DOTALL)  # a template's example
    here = re.escape(repository)
    reference = rf"(?:(?:{here})?#|GH-|https?://[^\s/]+/{here}/issues/)(\d{{1,10}})\b"
    found = re.findall(rf"\b(?:close[sd]?|fix(?:e[sd]|ing)?|resolve[sd]?):?[ \t]+{reference}", text, re.IGNORECASE)
    return tuple(sorted({int(number) for number in found}))


def claims_to_fix(case: Case) -> bool:
    home = case.open_home
    return bool(home and case.pull and {home.issue.number, home.match.issue} & set(case.pull.fixes))


def verdict_of(case: Case, config: Config) -> Verdict:
    home = case.open_home
    if case.streak >= BROKEN_STREAK:
        return Verdict.BROKEN
    if home is None or claims_to_fix(case):
        return Verdict.NEW
    claimed = _is_claimed_independently(case, home)
    if home.match.basis == "error":
        return Verdict.INFRASTRUCTURE if claimed or _is_on_record(case, home) else Verdict.REPORTED
    if case.has_different_error:
        return Verdict.DIFFERENT
    called_flaky = _is_called_flaky(home.issue, case.job.author, config)
    return Verdict.KNOWN if _is_on_record(case, home) or (claimed and called_flaky) else Verdict.REPORTED


def deserves_a_comment(judged: Sequence[Judged]) -> bool:
    return any(not each.case.occurrence.is_outside_tests or each.case.open_home for each in judged)


def _is_on_record(case: Case, home: Home) -> bool:
    """The same failure was counted on a trusted run, or on someone else's word."""
    occurrence = case.occurrence
    subjects = {occurrence.subject, home.issue.subject if home.match.basis == "error" else None}
    return any(
        hit.kind == occurrence.kind and not subjects.isdisjoint(hit.subjects)
        for hit in case.hits
        if hit.trusted or set(hit.witnesses) - {case.job.author}
    )


def _is_claimed_independently(case: Case, home: Home) -> bool:
    issue, author = home.issue, case.job.author
    if home.by_hand or set(home.match.authors) - {author, ""}:
        return True
    # What the author wrote counts once someone else has labelled the issue as it stands.
    labelled_by_others = bool(set(issue.labelled_by.values()) - {author})
    return labelled_by_others and (
        issue.subject == case.occurrence.subject or (issue.author == author and issue.endorsed)
    )


def _is_called_flaky(issue: Issue, author: str | None, config: Config) -> bool:
    not_independent = {author, "", issue.author if issue.own else ""}
    labels = {
        label.casefold() for label in issue.labels if issue.labelled_by.get(label, issue.author) not in not_independent
    }
    configured = {label.casefold() for label in config.labels.flaky}
    by_label = any(map(is_flaky_label, labels)) or (bool(configured) and configured <= labels)
    return by_label or bool(set(issue.profile.called_flaky_by) - not_independent)
