"""What `samehere reproduce` answers: as data for `--json`, and as lines to paste into an issue."""

from collections import Counter
from dataclasses import dataclass, replace

from bot.history.chance import DOUBTFUL
from bot.local.reproducing.clues import listed
from bot.local.reproducing.experiments import RANDOM_SEED, RUNNER_SEED, CauseName, Finding, Result, Seed, Suite
from bot.local.reproducing.search import Search

_FEWEST_FOR_A_RATE = 5


@dataclass(frozen=True, slots=True)
class Answer:
    """What `reproduce` found. Its fields are the keys of `--json`."""

    test: str
    reproduced: bool = False
    cause: CauseName | None = None
    culprits: tuple[str, ...] = ()
    command: str | None = None
    failed: int = 0
    runs: int = 0
    confirmed: bool = False
    error: str | None = None
    summary: str = ""
    tried: tuple[str, ...] = ()
    not_tried: tuple[str, ...] = ()
    rules_out: float | None = None
    """The failure rate, alone, at which the test would have failed 99 times in 100."""
    notes: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        lines = [f"Tried: {'; '.join(self.tried)}."] if self.tried and not self.reproduced else []
        if self.not_tried and self.cause in (None, "chance", "always"):
            lines.append(f"Not tried: {'; '.join(self.not_tried)}.")
        lines += [*self.notes, *([f"Its error: {self.error}"] if self.error else [])]
        return [*lines, self.summary, *([self.command] if self.command else [])]


@dataclass(frozen=True, slots=True)
class Verification:
    passes: int
    needed: int
    last: Result


def answer_of(search: Search, command: str | None, runner: str) -> Answer:
    suite, finding, results = search.suite, search.best, search.evidence.results
    runs_by_kind = Counter({"alone": search.evidence.alone.runs + search.evidence.hurried.runs})
    runs_by_kind.update({series.name: series.runs for series in search.series if series.name != "alone"})
    out_of_time = [series.name for series in search.series if not series.runs and not series.is_exhausted]
    answer = Answer(
        suite.test,
        tried=tuple(f"{name} ({runs:,})" for name, runs in runs_by_kind.items() if runs),
        not_tried=(
            *(f"{name}, for which {runner} has no option" for name in _impossible(suite)),
            *(f"{name}, for lack of time" for name in out_of_time if name != "alone" and not finding),
        ),
        notes=_notes(search),
    )
    if finding is None:
        runs, passes = search.evidence.all, runs_by_kind["alone"]
        rate = round(1 - DOUBTFUL ** (1 / passes), 4) if passes >= _FEWEST_FOR_A_RATE and not runs.failed else None
        summary = f"{short_name(suite.test)} was not reproduced: it failed in {runs.failed} of {runs.runs:,} runs."
        ruled_out = f" That rules out a failure rate of {rate:.1%} or more, alone on this machine." if rate else ""
        return replace(answer, failed=runs.failed, runs=runs.runs, rules_out=rate, summary=summary + ruled_out)
    return replace(
        answer,
        reproduced=True,
        cause=finding.cause,
        culprits=finding.culprits,
        command=command,
        failed=finding.failed,
        runs=finding.runs,
        confirmed=finding.is_confirmed,
        error=next((result.error for _, result in reversed(results) if result.outcome == "failed"), None),
        summary=f"{short_name(suite.test)} {what_it_does(finding)}.",
    )


def verdict_of(test: str, finding: Finding, proof: Verification) -> str:
    name, run = short_name(test), f"run {proof.passes + 1:,} of {proof.needed:,}"
    if proof.passes >= proof.needed:
        before = f"{finding.failed:,} of {finding.runs:,}"
        return f"{name} is fixed: it passed {proof.passes:,} times in a row where it had failed {before}."
    if proof.last.outcome == "failed":
        return f"{name} still fails, in {run}: {proof.last.error}"
    return f"{name} was not seen to pass, in {run}: {proof.last.error or 'it was skipped'}"


def short_name(test: str) -> str:
    return test.partition("::")[2] if test.partition("::")[0].endswith(".py") and "::" in test else test


def what_it_does(finding: Finding) -> str:
    count, culprits = f"({finding.failed:,} of {finding.runs:,})", listed(finding.culprits, " and ")
    seeds = " and ".join(map(_seed, finding.experiment.seeds))
    with_seeds = f" with {seeds}" if seeds else ""
    detector = " with the race detector" if finding.experiment.detects_races else ""
    return {
        "polluter": f"passes alone, and fails after {culprits}{with_seeds} {count}",
        "needs-setup": f"fails alone{with_seeds} {count}, and passes after {culprits}",
        "repeat": f"passes once, and fails when it runs a second time {count}",
        "seed": f"fails with {seeds} {count}, and passes with another",
        "load": f"passes on an idle machine, and fails when the processors are busy {count}",
        "chance": f"fails{detector} {count}, and passes without" if detector else f"fails now and then, alone {count}",
        "always": f"fails however it is run {count}",
    }[finding.cause]


def _seed(seed: Seed) -> str:
    names = {RANDOM_SEED: "the random seed ", RUNNER_SEED: "the runner's seed "}
    return f"{names.get(seed.name, f'{seed.name}=')}{seed.value}"


def _impossible(suite: Suite) -> list[str]:
    if suite.takes_any_order:
        return []
    order = "in a chosen order" if RUNNER_SEED in suite.seed_names else "in another order"
    return [*([] if suite.can_repeat else ["twice in one process"]), order]


def _notes(search: Search) -> tuple[str, ...]:
    results, finding, notes = [result for _, result in search.evidence.results], search.best, []
    if finding and finding.is_lasting:
        notes.append("Its outcome has changed for good, so a test left something behind that Same Here cannot undo.")
    elif finding and not finding.is_confirmed:
        notes.append("The search ended early, so this is the best so far, and no control has confirmed it.")
    if others := [result.error for result in results if result.outcome == "other error"]:
        notes.append(f"{len(others):,} of its runs failed with another kind of error than the recorded: {others[-1]}")
    if stuck := list(dict.fromkeys(result.stuck_in for result in results if result.stuck_in)):
        notes.append(f"These hung or crashed, and were left out: {listed(stuck)}")
    if not any(result.outcome in ("passed", "failed", "other error") for result in results):
        why = (results[-1].error or "it was skipped") if results else "its first run had not ended"
        notes.append(f"It was never seen to pass or to fail: {why}.")
    return tuple(notes)
