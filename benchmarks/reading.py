"""How fast logs are read, beside grep looking for three words in the same file.

usage: python -m benchmarks.reading [MEGABYTES [COMMIT]]

With a commit, its code is measured too, turn by turn. All times are processor times, the least of five runs.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).parent.parent
OWN_HARNESS = "[[checks.patterns]]\nfailed = 'BROKEN (?P<test>\\S+): (?P<error>.*)'\n"
FAILING_RUN = ROOT / "tests/failures/fixtures/pytest/random-order.log"
PASSING_LINES = (
    "[{n}/5000] Compiling shop/errors/handler_{n}.cpp",
    "tests/test_orders_{n}.py::TestRefunds::test_failure_is_reported[{n}] \x1b[32mPASSED\x1b[0m [ 17%]",
    "=== RUN   TestCheckout/basket_{n}",
    "--- PASS: TestCheckout/basket_{n} (0.01s)",
    "INFO  shop.Warehouse - order {n} shipped after 0 retries in 41 ms",
    "test stock::counts_crate_{n} ... ok",
    "    ✓ renders the price of item {n} (3 ms)",
)
EXPLAIN = [sys.executable, "-m", "bot", "explain", "--json"]
RUNS = 5
GREP = ["grep", "-cE", "FAIL|ERROR|panic"]


def write_log(path: Path, megabytes: int) -> None:
    """Write a verbose GitHub Actions log with one failure in its middle."""
    lines = (PASSING_LINES[n % len(PASSING_LINES)].format(n=n) for n in range(7000))
    block = "".join(f"2026-03-02T10:15:42.1234567Z {line}\n" for line in lines).encode()
    half = [block] * (megabytes * 500_000 // len(block))
    with path.open("wb") as log:
        log.writelines([*half, FAILING_RUN.read_bytes(), *half])


def write_run(path: Path, passes: int, failures: int) -> None:
    """Write a verbose pytest run in which every test has a name of its own."""
    lines = [f"tests/test_orders.py::test_ships_{n} PASSED [ 17%]" for n in range(passes)]
    lines.append("=== FAILURES ===")
    for n in range(failures):
        lines += [f"____ test_bills_{n} ____", f"E   KeyError: 'order_{n}'", "tests/test_orders.py:41: KeyError"]
    lines.append("=== short test summary info ===")
    lines += [f"FAILED tests/test_orders.py::test_bills_{n} - KeyError" for n in range(failures)]
    path.write_text("\n".join([*lines, f"=== {failures} failed, {passes} passed in 9s ===", ""]))


def run(command: list[str | Path], folder: Path) -> tuple[float, bytes]:
    def seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started = seconds()
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True, env={**os.environ, "LC_ALL": "C"})
    return seconds() - started, done.stdout


def seconds_to_explain(trees: Mapping[str, Path], failures: int, *arguments: str | Path) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in trees}
    for _ in range(RUNS):
        for name, tree in trees.items():
            seconds, output = run([*EXPLAIN, *arguments], tree)
            assert len(json.loads(output)["failures"]) == failures
            times[name].append(seconds)
    return {name: min(seconds) for name, seconds in times.items()}


def show(what: str, form: str, values: Mapping[str, float]) -> None:
    print(f"{what}: " + "; ".join(f"{form.format(value)} {name}" for name, value in values.items()), flush=True)


def measure(trees: Mapping[str, Path], scratch: Path, megabytes: int) -> None:
    log, config = scratch / "job.log", scratch / "samehere.toml"
    config.write_text(OWN_HARNESS)

    def less(times: Mapping[str, float], start_up: Mapping[str, float]) -> dict[str, float]:
        return {name: times[name] - start_up[name] for name in trees}

    write_log(log, 0)
    start_up = seconds_to_explain(trees, 1, log)
    start_up_with_pattern = seconds_to_explain(trees, 1, log, "--config", config)
    show("start-up", "{:.2f} s", start_up)

    write_log(log, megabytes)
    plain = less(seconds_to_explain(trees, 1, log), start_up)
    grep = min(run([*GREP, log], scratch)[0] for _ in range(RUNS))
    show(f"{megabytes} MB", "{:.0f} MB/s", {name: megabytes / plain[name] for name in trees})
    show(f"beside grep's {megabytes / grep:.0f} MB/s", "{:.1f} times", {name: plain[name] / grep for name in trees})
    own = less(seconds_to_explain(trees, 1, log, "--config", config), start_up_with_pattern)
    show("with a project's own pattern", "{:.1f} times", {name: own[name] / plain[name] for name in trees})

    for passes, failures in [(20_000, 1), (0, 500), (0, 2000)]:
        write_run(log, passes, failures)
        times = less(seconds_to_explain(trees, failures, log), start_up)
        show(f"{passes:,} passes and {failures:,} failures", "{:.2f} s", times)


def main(megabytes: str = "500", commit: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trees = {"now": ROOT}
        if commit:
            trees[f"at {commit}"] = Path(scratch)
            archive = subprocess.run(["git", "archive", commit, "bot"], cwd=ROOT, capture_output=True, check=True)
            subprocess.run(["tar", "-xC", scratch], input=archive.stdout, check=True)
        measure(trees, Path(scratch), int(megabytes))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"peak memory: {peak >> (20 if sys.platform == 'darwin' else 10)} MiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
