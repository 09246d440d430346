"""How long `samehere reproduce` and detect-test-pollution take to name a polluter, in suites of several sizes.

usage: python -m benchmarks.reproducing [TESTS...]

The suites have 25 empty tests to a file. Both tools are run by turns on each of five suites of a size, with the
polluter in another place each time. A run is one execution of the polluted test, which counts its own.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VICTIM = "test_victim.py::test_victim"
PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)
TOOLS = {
    "samehere": ["reproduce", "--json", "--test", VICTIM, "--", sys.executable, "-m", "pytest"],
    "detect-test-pollution": ["--failing-test", VICTIM, "--tests", "."],
}
VICTIM_SOURCE = """\
import os
from state import STATE

def test_victim():
    with open(os.environ["RUNS"], "a") as runs:
        runs.write(".")
    assert not STATE
"""


def write_suite(folder: Path, size: int, polluter: int) -> str:
    """Returns the polluter's id."""
    (folder / "state.py").write_text("STATE = []\n")
    (folder / "test_victim.py").write_text(VICTIM_SOURCE)
    for first in range(0, size - 1, 25):
        numbers = range(first, min(first + 25, size - 1))
        tests = (f"def test_{n}():\n    {'STATE.append(1)' if n == polluter else 'pass'}\n" for n in numbers)
        (folder / f"test_{first // 25}.py").write_text("\n".join(["from state import STATE", *tests]))
    return f"test_{polluter // 25}.py::test_{polluter}"


def measure(tool: str, size: int, place: float) -> tuple[float, float, int]:
    """The seconds, the seconds of CPU, and the runs."""
    with tempfile.TemporaryDirectory() as temporary:
        (project := Path(temporary, "project")).mkdir()
        polluter, runs = write_suite(project, size, int(size * place)), Path(temporary, "runs")
        environment = {"RUNS": str(runs), "XDG_CONFIG_HOME": temporary, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        began, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        words = [str(Path(sys.executable).with_name(tool)), *TOOLS[tool]]
        result = subprocess.run(words, cwd=project, env=os.environ | environment, capture_output=True, text=True)
        seconds, cpu = time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
        assert polluter in result.stdout.splitlines()[-1], result.stdout + result.stderr
        return seconds, cpu, runs.stat().st_size


def main(sizes: list[int]) -> None:
    for size in sizes:
        rounds = [{tool: measure(tool, size, place) for tool in TOOLS} for place in PLACES]
        for tool in TOOLS:
            seconds, cpu, runs = map(statistics.median, zip(*(figures[tool] for figures in rounds), strict=True))
            print(f"{size:,} tests, {tool}: {seconds:.1f} s, {cpu:.1f} s of CPU, {runs} runs", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 1000])
