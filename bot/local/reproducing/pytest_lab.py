"""Runs experiments with the project's own pytest, watched by the modules of `plugin`."""

import json
import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.failures import Failure
from bot.local import processes
from bot.local.reproducing.clues import Mistake, chosen, pytest_order_in, seeds_in
from bot.local.reproducing.experiments import HASH_SEED, RANDOM_SEED, RUNNER_SEED, Experiment, Result, Seed, Suite
from bot.local.reproducing.fork_server import CAN_FORK, ForkServer
from bot.local.reproducing.lab import Lab
from bot.local.reproducing.pytest_commands import Collected, pasteable, whole_suite
from bot.local.reproducing.shell_lines import PLUGIN_NAME, Command
from bot.local.reproducing.turns import Turn, turns_in
from bot.local.reproducing.undoing import rows_in, undo

_MOST_COPIES = 8
_CLOSING_SECONDS = 1.0
"""The server outlives the deadline by this much, to end its fork."""
_LINES_SHOWN = 15


@dataclass
class PytestLab(Lab):
    _collected: Collected = field(init=False)
    _test: str = field(init=False)
    _cases: list[str] = field(init=False)
    """The ids that `_test` stands for: its own, or one for each set of parameters."""
    _server: ForkServer | None = field(default=None, init=False)
    _server_seeds: tuple[Seed, ...] = field(default=(), init=False)
    _caches: list[Path] = field(default_factory=list, init=False)

    def find_test(self) -> Suite:
        for module in (Path(__file__).parent / "plugin").glob("samehere_*.py"):
            shutil.copy(module, self.scratch)
        self._collected = self._collect(())
        addresses = self._collected.addresses
        by_address = {address: test for test, address in addresses.items()}
        names = tuple(by_address.get(name.removeprefix("./"), name) for name in self.clues.names)
        exact = [test for test in names[:1] if test in addresses]
        tests = [] if exact else chosen(replace(self.clues, names=names), [_as_failure(test) for test in addresses])
        self._cases = exact or [test.test for test in tests]
        self._test = self._cases[0] if len(self._cases) == 1 else tests[0].family

        seeds = seeds_in(self.clues, takes_runner_seed=self._collected.takes_seed)
        is_shuffled = any(seed.name == RUNNER_SEED for seed in (seeds[0] if seeds else ()))
        earlier, later = self._around(list(addresses))
        shuffled = self._around(list(self._collect(seeds[0]).addresses))[0] if is_shuffled else ()
        # pytest-randomly seeds each test itself, and later than any other plugin could.
        own_seed = RUNNER_SEED if self._collected.takes_seed else RANDOM_SEED
        return Suite(
            self._test,
            earlier,
            later,
            logged_order=pytest_order_in(self.clues.text, self._cases, earlier + later) or shuffled,
            logged_seeds=seeds,
            seed_names=tuple(dict.fromkeys([own_seed, HASH_SEED, *(seed.name for row in seeds for seed in row)])),
            takes_any_order=True,
            can_fork=self._collected.can_fork,
            can_repeat=True,
            processors=min(os.cpu_count() or 1, _MOST_COPIES),
        )

    def command_for(self, experiment: Experiment) -> Command:
        command = pasteable(self.command, self._collected, experiment, self._order(experiment))
        return replace(command, environment=self._variables(experiment))

    def close(self) -> None:
        self._stop_server()
        for cache in self._caches:
            shutil.rmtree(cache, ignore_errors=True)

    def _around(self, tests: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        others = [test for test in tests if test not in self._cases and test in self._collected.addresses]
        place = next((index for index, test in enumerate(tests) if test in self._cases), 0)
        return tuple(others[:place]), tuple(others[place:])

    def _order(self, experiment: Experiment) -> list[str]:
        tests = (*experiment.before, self._test)
        return [case for test in tests for case in (self._cases if test == self._test else [test])]

    def _collect(self, seeds: tuple[Seed, ...]) -> Collected:
        """Start a server with these seeds, in place of the last one."""
        self._stop_server()
        folder, command = self._folder({"serve": CAN_FORK}), self._whole_suite(Experiment(seeds=seeds))
        timeout = self.seconds_left() + _CLOSING_SECONDS
        server = ForkServer(folder, lambda: self._pytest(command, folder, timeout))
        self._server, self._server_seeds = server, seeds
        printed = "" if server.is_ready(self.deadline) else server.printed()
        rows = [row for row in rows_in(folder / "rows") if row.pop("kind") == "suite"]
        if rows and rows[0]["addresses"]:
            return Collected(**rows[0])
        self.seconds_left()
        end = "\n".join((printed or server.printed()).splitlines()[-_LINES_SHOWN:])
        raise Mistake(f"The command found no tests, so none called {self.clues.names[0]}. It printed:\n{end}")

    def _whole_suite(self, experiment: Experiment) -> Command:
        words = self.command.with_arguments(whole_suite(self.command, experiment))
        return Command(tuple(words), self._variables(experiment))

    def _stop_server(self) -> None:
        if server := self._server:
            self._server = None
            server.close()
            self._clean(server.folder)

    def _run(self, experiment: Experiment) -> Result:
        if experiment.copies == 1:
            return self._run_once(experiment)
        with ThreadPoolExecutor(experiment.copies) as threads:
            results = list(threads.map(self._run_once, [experiment] * experiment.copies))
        return max(results, key=lambda result: (result.outcome == "failed", result.outcome != "passed"))

    def _run_once(self, experiment: Experiment) -> Result:
        addresses = self._collected.addresses
        if gone := [test for test in self._order(experiment) if test not in addresses]:
            return Result("unknown", error=f"there is no longer a test {gone[0]}")
        order, seconds = [addresses[test] for test in self._order(experiment)], self._seconds_to_hang()
        plan = {
            "tests": order[-len(self._cases) :],
            "seconds": seconds,
            "seconds_of_others": max(seconds, experiment.seconds_before or self.seconds_left()),
            "seconds_before": experiment.seconds_before,
            "seed": next((seed.value for seed in experiment.seeds if seed.name == RANDOM_SEED), None),
        }
        folder = self._folder(plan | {"order": order} if experiment.way == "quick" else plan)
        try:
            printed = self._carry_out(experiment, folder)
            turns, left_out = turns_in(rows_in(folder / "rows"))
            has_written = any(Path(name).name != "__pycache__" for name, _ in rows_in(folder / "journal"))
        finally:
            self._clean(folder)
        own = len(self._cases)
        result = self._result(turns, order[: -own - left_out] + order[-own:], seconds, printed)
        if result.outcome == "unknown":
            self.seconds_left()
        return replace(result, left_out=left_out, is_isolated=result.is_isolated and not has_written)

    def _result(self, turns: Sequence[Turn], order: Sequence[str], limit: float, printed: str) -> Result:
        if turns and turns[-1].seconds is None:
            self.seconds_left()
            if turns[-1].test not in order[-len(self._cases) :]:
                ids = {address: test for test, address in self._collected.addresses.items()}
                return Result("unknown", error="another test did not end", stuck_in=ids.get(turns[-1].test))
            has_hung = time.time() - turns[-1].began_at >= limit
            return self._hung(limit) if has_hung else Result("failed", error="crashed: its process ended")
        if [turn.test for turn in turns] != list(order):
            last_line = printed.strip().rpartition("\n")[2].strip("= ")
            return Result("unknown", error=f"pytest did not run it as asked: {last_line}")
        own = turns[-len(self._cases) :]
        has_drawn = any(turn.has_drawn for turn in own)
        if errors := [turn.error for turn in own if turn.error is not None]:
            return Result("failed", error=errors[0], may_have_drawn=has_drawn)
        if not any(turn.has_passed for turn in own):
            return Result("skipped")
        self._note_pass(max(turn.seconds or 0 for turn in own))
        return Result("passed", may_have_drawn=has_drawn, is_isolated=not own[-1].has_shared)

    def _carry_out(self, experiment: Experiment, folder: Path) -> str:
        """Run an experiment, in a fork if it is quick. Returns the end of what a new process printed."""
        if experiment.way != "quick":
            return self._pytest(self.command_for(experiment), folder, self.seconds_left())
        seeds = tuple(seed for seed in experiment.seeds if seed.name != RANDOM_SEED)
        if self._collected.can_fork and (self._server is None or seeds != self._server_seeds):
            self._collected = replace(self._collected, can_fork=self._collect(seeds).can_fork)
        if not (self._collected.can_fork and (server := self._server)):
            return self._pytest(self._whole_suite(experiment), folder, self.seconds_left())
        server.request(folder)
        if server.is_ready(self.deadline):
            return ""
        printed = server.printed()
        self._stop_server()
        return printed

    def _folder(self, plan: Mapping[str, object]) -> Path:
        """A new folder for one run's plan, rows and temporary files. Its name is short, for the sake of sockets."""
        folder = Path(tempfile.mkdtemp(prefix="", dir=self.scratch))
        (folder / "tmp").mkdir()
        (folder / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
        return folder

    def _clean(self, folder: Path) -> None:
        self._caches += undo(folder)
        shutil.rmtree(folder, ignore_errors=True)

    def _pytest(self, command: Command, folder: Path, timeout: float) -> str:
        """Run the command with the observer. Returns the end of its output."""
        if command.plugin:
            (folder / f"{PLUGIN_NAME}.py").write_text("\n".join(command.plugin), encoding="utf-8")
        environment = dict(command.environment)
        inherited = environment.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
        path = os.pathsep.join(filter(None, [str(folder), str(self.scratch), inherited]))
        environment |= {"PYTHONPATH": path, "SAMEHERE_PLAN": str(folder), "TMPDIR": str(folder / "tmp")}
        output = deque[bytes](maxlen=4 * _LINES_SHOWN)
        words = [*command.words, "-p", "samehere_observer", "-o", f"cache_dir={folder / 'cache'}"]
        processes.run(words, output.append, environment=environment, timeout=timeout, leaves_nothing=True)
        return b"".join(output).decode(errors="replace")


def _as_failure(test: str) -> Failure:
    family = test.partition("[")[0]
    return Failure(test, family.rpartition("::")[2], family, "pytest", file=family.partition("::")[0])
