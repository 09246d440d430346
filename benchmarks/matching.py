"""How fast threads are read and failures matched, on made-up trackers. Run: python benchmarks/matching.py"""

import random
import statistics
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import msgspec

from bot.cli.tracker import Tracker
from bot.failures import Failure
from bot.matching import Example, Remark, Thread, learn, read_thread
from bot.model.issues import Issue

ERROR = "ConnectionResetError: [Errno 104] Connection reset by peer"
LIMIT = 65_536
AWKWARD_PIECES = [
    "a",
    "test_a ",
    "a.",
    "A",
    "FooTest > ",
    "[",
    "`",
    '"a b" ',
    "'",
    "<!--",
    "> ",
    "- x\n",
    "x{",
    "1) a b\n",
]
AWKWARD_PIECES += [
    "```\nFAILED a.py::test_b\n```\n",
    "    KeyError: a b c\n",
    "flaky test_a fails on b\n",
    "a_b(",
    "a/",
]


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def issue(number: int) -> Thread:
    """A made-up issue. One in ten is about a flaky test, and all of those paste the same error."""
    if number % 10:
        return Thread(f"Export {number} looks odd", "It would be nicer with a header row. " * 35)
    test = f"tests/test_area_{number % 300}.py::test_case_{number}"
    log = f"=== short test summary info ===\nFAILED {test} - {ERROR}\n=== 1 failed in 2.00s ==="
    return Thread(f"Flaky test_case_{number}", f"Seen twice.\n```\n{log}\n```", remarks=(Remark("Here too."),))


def trackers() -> None:
    for size in (200, 2_000, 20_000):
        started = time.process_time()
        candidates = [Issue(number=number, title="", profile=read_thread(issue(number))) for number in range(size)]
        reading, tracker = time.process_time() - started, Tracker(candidates)
        tests = [f"tests/test_area_{number}.py::test_case_{number}" for number in range(0, 200, 10)]
        failures = [Failure(test, test.partition("::")[2], test, "pytest", error=ERROR) for test in tests]
        median = statistics.median(seconds(partial(tracker.match, failure)) for failure in failures)
        fetched = max(len(tracker.candidates(failure)) for failure in failures)
        stored = max(len(msgspec.json.encode(candidate.profile)) for candidate in candidates)
        print(
            f"{size} issues: read in {reading:.2f} s; a match takes {median * 1000:.2f} ms and fetches {fetched}; "
            f"largest profile {stored} bytes"
        )


def awkward_threads() -> None:
    bodies = {piece: (piece * LIMIT)[:LIMIT] for piece in AWKWARD_PIECES}
    bodies |= {f"{piece} in lines": ((piece * 2000)[:1990] + "\n") * 32 for piece in AWKWARD_PIECES}
    times = {name: seconds(partial(read_thread, Thread("Flaky CI", body))) for name, body in bodies.items()}
    slowest = max(times, key=times.__getitem__)
    print(f"slowest of {len(times)} awkward {LIMIT}-character bodies: {times[slowest]:.2f} s ({slowest!r})")
    remarks = tuple(Remark(issue(number * 10).body) for number in range(5_000))
    print(
        f"a thread of {len(remarks)} logs: {seconds(partial(read_thread, Thread('Flaky CI', remarks=remarks))):.2f} s"
    )


def labels() -> None:
    dice = random.Random(0)
    words = ["".join(dice.choices("abcdefghijklmnop", k=7)) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    examples = []
    for _ in range(3_000):
        areas = dice.sample(range(40), 2)
        title = " ".join([*(words[5_000 + area] for area in areas), *dice.choices(words, weights, k=6)])
        body = " ".join(dice.choices(words, weights, k=200))
        examples.append(Example(title, body, tuple(f"area {area}" for area in areas)))
    taken = seconds(partial(learn, examples))
    tracemalloc.start()
    suggester = learn(examples)
    kept, peak = tracemalloc.get_traced_memory()
    print(
        f"learning {len(suggester.thresholds)} labels from {len(examples)} issues: {taken:.2f} s, "
        f"peak {peak / 1e6:.1f} MB, kept {kept / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    trackers()
    awkward_threads()
    labels()
