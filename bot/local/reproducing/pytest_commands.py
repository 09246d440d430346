"""The command for an experiment with pytest. It needs no plugin but one that the line itself writes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.local.command_lines import RunnerCommand
from bot.local.reproducing.experiments import RANDOM_SEED, RUNNER_SEED, Experiment
from bot.local.reproducing.shell_lines import PLUGIN_NAME, Command
from bot.local.runners.python import BY_EARLIER_RUNS, PARTS


@dataclass(frozen=True, slots=True)
class Collected:
    """What pytest said of the suite."""

    addresses: Mapping[str, str]
    """By each test's id, the argument that selects it from the current folder."""
    turned_off: Sequence[str]
    """Arguments that turn off workers, retries and the like."""
    takes_seed: bool
    version: str
    can_fork: bool


def whole_suite(command: RunnerCommand, experiment: Experiment) -> list[str]:
    """The arguments that collect all of the command's tests."""
    given = command.runner.without(command.arguments.given, "--", *BY_EARLIER_RUNS)
    return [*given, *(f"--randomly-seed={seed.value}" for seed in experiment.seeds if seed.name == RUNNER_SEED)]


def pasteable(command: RunnerCommand, collected: Collected, experiment: Experiment, order: Sequence[str]) -> Command:
    """The command that runs the tests with these ids, in this order."""
    arguments, plugin = [*whole_suite(command, experiment), *collected.turned_off], _seeding(experiment)
    if experiment.way == "plain":
        options = command.runner.without(arguments, "", "--pyargs", *PARTS)
        arguments = [*options, *_selecting([collected.addresses[test] for test in order], collected.version)]
    else:
        plugin += _ordering(order)
    words = command.with_arguments([*arguments, *(["-p", PLUGIN_NAME] if plugin else [])])
    return Command(tuple(words), plugin=tuple(plugin))


def _selecting(addresses: Sequence[str], version: str) -> list[str]:
    addresses = [f"./{address}" if address.startswith(("-", "@")) else address for address in addresses]
    if len(set(addresses)) == len(addresses):
        return addresses
    if int(version.partition(".")[0]) >= 8:
        return ["--keep-duplicates", *addresses]
    # An older pytest runs an id once however often it is named, but collects a file twice.
    file, *names = addresses[-1].split("::")
    return ["--keep-duplicates", file, file, "-k", " and ".join(names)]


def _seeding(experiment: Experiment) -> list[str]:
    for seed in experiment.seeds:
        if seed.name == RANDOM_SEED:
            return [
                "import random, sys",
                "def pytest_runtest_logstart():",
                f"  random.seed({seed.value})",
                f'  if "numpy" in sys.modules: sys.modules["numpy"].random.seed({seed.value})',
            ]
    return []


def _ordering(order: Sequence[str]) -> list[str]:
    return [
        "def pytest_runtestloop(session):",
        "  known = {test.nodeid: test for test in session.items}",
        f"  tests = [known[name] for name in {json.dumps(list(order), ensure_ascii=False)}]",
        "  for test, then in zip(tests, tests[1:] + [None]):",
        "    test.ihook.pytest_runtest_protocol(item=test, nextitem=test.parent if then is test else then)",
        '    if getattr(test, "cls", None): test._obj = None; vars(test).pop("_instance", None)',
        "  return True",
    ]
