"""What helps to fix a flake is said only where chance cannot explain it."""

import random
from dataclasses import replace

import pytest

from bot.history.chance import DOUBTFUL, chance_of_passes, passes_needed, runs_to_see_it_fail
from bot.history.state import assess
from bot.history.statistics import Neighbour, statistics_of
from bot.model.statuses import CoFailure, JobRate
from bot.model.times import DAY
from bot.policy.overview import overview_of
from tests.policy.facts import Results, matched

SYSTEMS = ("tests (linux)", "tests (macos)", "tests (windows)")


def played(seed, commits, rate_of):
    """`rate_of` gives the failure rate for a commit's number and a job."""
    rng, results = random.Random(seed), Results()
    for number in range(commits):
        results.commit({job: "x" if rng.random() < rate_of(number, job) else "." for job in SYSTEMS})
    return results


@pytest.mark.parametrize(("failures", "runs", "passes"), [(1, 1, 5), (3, 10, 8), (5, 200, 60)])
def test_the_chance_of_passes_agrees_with_a_simulation(failures, runs, passes):
    rng = random.Random(7)
    rates = [rng.betavariate(failures + 1, runs - failures + 1) for _ in range(20_000)]
    simulated = sum((1 - rate) ** passes for rate in rates) / len(rates)
    assert chance_of_passes(failures, runs, passes) == pytest.approx(simulated, rel=0.05)


def test_a_rare_flake_needs_many_passes_and_many_repeats():
    needed = passes_needed(2, 200, DOUBTFUL)
    assert chance_of_passes(2, 200, needed) < DOUBTFUL <= chance_of_passes(2, 200, needed - 1)
    assert needed == 729
    assert runs_to_see_it_fail(9, 90) == 44


def test_an_even_flake_gets_no_platform_and_no_onset():
    counts = [played(seed, 80, lambda *_: 0.08).status.statistics for seed in range(40)]
    assert [(statistics.only_on, statistics.began) for statistics in counts] == [(None, None)] * 40


def test_a_flake_of_one_platform():
    counts = played(1, 80, lambda _, job: 0.2 * ("windows" in job)).status.statistics
    assert counts.only_on == ("tests (windows)",)
    assert counts.by_job[1:] == (JobRate(SYSTEMS[0], 0, 80), JobRate(SYSTEMS[1], 0, 80))


def test_three_failures_on_one_platform_may_be_chance():
    results = Results()
    for outcome in "x.x.x.":
        results.commit({SYSTEMS[0]: outcome, SYSTEMS[1]: ".", SYSTEMS[2]: "."})
    assert results.status.statistics.only_on is None


def test_one_pull_requests_many_failures_are_one_vote():
    results = Results().main("r", SYSTEMS[0]).pull(dict.fromkeys(SYSTEMS, ".") | {SYSTEMS[0]: "x.x.x.x.x.x.x.x.x"})
    for _ in range(30):
        results.commit(dict.fromkeys(SYSTEMS[1:], "."))
    assert results.main("r", SYSTEMS[0]).status.statistics.only_on is None


@pytest.mark.parametrize("seed", range(10))
def test_the_range_of_the_onset_holds_the_commit(seed):
    results = played(seed, 120, lambda number, _: 0.2 * (number >= 70))
    began = results.status.statistics.began
    after, by = results.commits.index(began.after), results.commits.index(began.by)
    assert after < 70 <= by <= after + 20
    assert began.failures_before == 0 < began.failures_since


def test_the_onset_has_dates_and_counts_the_passes_after_the_last_failure():
    began, later = (
        played(1, n, lambda number, _: 0.5 * (60 <= number < 90)).status.statistics.began for n in (90, 120)
    )
    assert later == replace(began, runs_since=began.runs_since + 30 * len(SYSTEMS))
    assert 0 < began.after_at < began.by_at


def test_a_flake_that_got_rarer_has_no_onset():
    assert played(1, 120, lambda number, _: 0.3 if number < 40 else 0.01).status.statistics.began is None


@pytest.mark.parametrize(("its_failures", "is_named"), [(6, True), (90, False)])
def test_a_flake_fails_together_with_another_only_beyond_chance(its_failures, is_named):
    results = Results().main(("x" + "." * 19) * 5 + "x")
    timeline = results.facts[0].timeline
    neighbour = Neighbour("other", frozenset(job.key for _, job in results.failed), {"tests": its_failures})
    found = statistics_of(timeline, assess(timeline), "main", [neighbour]).fails_with
    assert found == ((CoFailure("other", 6),) if is_named else ())


def test_jobs_that_are_other_suites_do_not_make_it_a_flake_of_one_platform():
    results = Results()
    for outcome in "x..." * 15:
        results.commit({"suite (api)": outcome, "suite (storage)": "a", "lint": "."})
    assert results.status.statistics.only_on is None
    assert results.status.statistics.by_job == (JobRate("suite (api)", 15, 60),)


def test_a_job_of_another_name_runs_it_if_its_log_says_so():
    results = Results()
    for outcome in "x..." * 15:
        results.commit({"windows": outcome, "linux": "v"})
    assert results.status.statistics.only_on == ("windows",)


def test_what_it_has_cost():
    counts = Results().main("x.r").pull("x.").pull("xx.").status.statistics
    assert counts.pulls == 2
    assert counts.reruns == 3
    assert counts.minutes == 16


def test_the_overview_ranks_by_cost_and_tells_what_changed_this_week():
    def flake(name, results):
        return replace(results.status, id=name)

    closed = matched(5, is_open=False, state_since=(now := Results().wait(80).now))
    cheap, costly = flake("cheap", Results().main("r")), flake("costly", Results().pull("x.").pull("x."))
    quiet, fixed = flake("quiet", Results().main("x.x." + "." * 60)), flake("fixed", Results(issue=closed).main("r"))
    flakes = [cheap, quiet, costly, fixed, flake("broken", Results().main("xx"))]
    this_week, later = (overview_of(flakes, {5: closed.issue}, at) for at in (now, now + 8 * DAY))
    assert this_week.ranked == [costly, cheap]
    assert this_week.new == [costly, cheap]
    assert this_week.fixed == [quiet, fixed]
    assert later.ranked == [costly, cheap]
    assert later.new == []
    assert later.fixed == []
