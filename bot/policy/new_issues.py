"""Which issues one commit's failures get: who shares one, their labels, and the caps."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.config import Config, LabelRule, matches_any
from bot.failures import Failure
from bot.failures.error_signatures import signature
from bot.model.error_kinds import kind_of
from bot.model.issues import Topic
from bot.policy.cases import Case
from bot.policy.own_issues import labels_of

SIBLINGS_KEPT = 20
# The last part of org.acme.BrokerTest.recovers or of tests/test_cart.py::TestCart::test_total
_LAST_PART = re.compile(r"(?:::|[.#])\w+$")


@dataclass(frozen=True, slots=True)
class NewIssue:
    cases: Sequence[Case]
    """All failures of one test, error or breakage on one commit, and of its siblings. The first speaks for them."""
    topic: Topic
    labels: Sequence[str]
    unclaimed: Sequence[str] = ()
    """The run's further tests, which get no issue of their own."""

    @property
    def siblings(self) -> list[Failure]:
        """The further tests that a flake's issue is for. A breakage's issue claims its tests by the commit instead."""
        by_test = {case.occurrence.fingerprint: case.occurrence.failure for case in self.cases if self.topic == "flaky"}
        return [failure for failure in list(by_test.values())[1:] if failure][:SIBLINGS_KEPT]


@dataclass(frozen=True, slots=True)
class Opened:
    """How many issues the bot has opened."""

    by_run: Mapping[str, int]
    today: int = 0
    untouched: int = 0


def new_issues(cases: Sequence[Case], opened: Opened, config: Config) -> tuple[list[NewIssue], list[tuple[Case, str]]]:
    """The issues for these failures of one commit, and the failures that a cap leaves without one, with that cap."""
    by_test, groups = defaultdict[str, list[Case]](list), defaultdict[Hashable, list[Case]](list)
    for case in cases:
        by_test[case.occurrence.fingerprint].append(case)
    for same_test in by_test.values():
        groups[_grouping_key(same_test)] += same_test
    rules, issues, left = config.issues, list[NewIssue](), list[tuple[Case, str]]()
    # What strikes many tests goes before any single one.
    for group in sorted(groups.values(), key=lambda group: (not group[0].breakage, not group[0].occurrence.cause)):
        first = _most_telling(group)
        of_run = [index for index, issue in enumerate(issues) if issue.cases[0].job.run_key == first.job.run_key]
        room, cap = min(
            (rules.new_per_job - opened.by_run.get(first.job.run_key, 0) - len(of_run), "new_per_job"),
            (rules.new_per_day - opened.today - len(issues), "new_per_day"),
            (rules.max_open - opened.untouched - len(issues), "max_open"),
        )
        if room > 0:
            ordered, topic = [first, *(case for case in group if case is not first)], _topic_of(first)
            issues.append(NewIssue(ordered, topic, _labels(ordered, topic, config)))
            continue
        left += [(case, cap) for case in group]
        if of_run:
            names = dict.fromkeys(str(case.occurrence.failure.id) for case in group if case.occurrence.failure)
            issues[of_run[-1]] = replace(issues[of_run[-1]], unclaimed=[*issues[of_run[-1]].unclaimed, *names])
    return issues, left


def _grouping_key(same_test: Sequence[Case]) -> Hashable:
    """The key that tests share if they share an issue.

    That is their breakage; or their class or file, with the jobs and the error; or else the test itself.
    """
    case = next((case for case in same_test if _topic_of(case) == "broken"), same_test[0])
    if case.breakage and _topic_of(case) == "broken":
        return case.breakage.key
    failure = case.occurrence.failure
    if failure is None or not failure.error or case.issue:
        return case.occurrence.fingerprint
    jobs, kind = frozenset(case.job.key for case in same_test), kind_of(failure)
    if kind.name == "crash":  # They were running when one process died.
        return signature(failure.error), jobs
    owner = _LAST_PART.sub("", failure.family) if failure.runner != "go" else failure.family
    home = failure.scope, failure.file, None if owner == failure.family else owner
    if not any(home):
        return case.occurrence.fingerprint
    return home, signature(failure.error), kind, jobs


def _topic_of(case: Case) -> Topic:
    if case.assessment.outage_of(case.job):
        return "outage"
    return "broken" if case.breakage else "flaky"


def _most_telling(group: Sequence[Case]) -> Case:
    """The case that speaks for a group: the test that failed in most jobs.

    A flake may have got among a breakage's tests by chance.
    """
    return max(group, key=lambda case: case.times_failed)


def _labels(cases: Sequence[Case], topic: Topic, config: Config) -> list[str]:
    by_rules = [rule.add for rule in config.labels.rules if any(_fits(rule, case) for case in cases)]
    labels = [*labels_of(topic, cases[0].occurrence.found, config), *(label for add in by_rules for label in add)]
    return list({label.casefold(): label for label in labels}.values())


def _fits(rule: LabelRule, case: Case) -> bool:
    failure = case.occurrence.failure
    tests = [failure.test, failure.family, str(failure.id), failure.file or ""] if failure else []
    conditions = [(rule.tests, tests), (rule.checks, [case.job.name]), (rule.errors, [case.occurrence.found.error])]
    return all(any(matches_any(text, globs) for text in texts) for globs, texts in conditions if globs)
