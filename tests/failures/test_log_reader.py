"""Streaming: chunks, blocks, limits and line numbers."""

import io
import shlex
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from benchmarks.reading import PASSING_LINES
from bot.failures import LogReader, combine, line_router, read_stream, read_text
from bot.failures.drafts import MAX_FAILURES
from bot.failures.log import BLOCK
from tests.failures.expected import FIXTURES, read
from tests.failures.test_roster_properties import go_events, go_log, vitest_log

PLAIN = FIXTURES / "pytest/plain.log"
NOISE = b"compiling one more file of the shop, which takes a while.......\n"


def read_chunks(chunks):
    reader = LogReader()
    for chunk in chunks:
        reader.feed(chunk)
    return reader.finish()


def in_chunks(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


def failing(errors):
    lines = [f"FAILED tests/test_shop.py::{test} - {error}" for test, error in errors.items()]
    return "\n".join([*lines, f"=== {len(lines)} failed in 1.00s ==="])


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_chunks_change_nothing(size):
    assert read_chunks(in_chunks(PLAIN.read_text().encode("utf-16"), size)) == read(PLAIN)


@pytest.mark.parametrize("name", ["pytest/plain.log", "go/verbose.log", "go/json-reruns.log", "maven/plain.log"])
def test_a_run_may_straddle_blocks(name):
    data, alone = (FIXTURES / name).read_bytes(), read(FIXTURES / name)
    for overhang in range(0, len(data), len(data) // 7):
        lines = (2 * BLOCK - overhang) // len(NOISE)
        reading = read_chunks(in_chunks(NOISE * lines + data + NOISE * 20_000, 100_003))
        assert [replace(failure, line=failure.line - lines) for failure in reading.failures] == list(alone.failures)


def test_an_endless_line_costs_little_memory_and_hides_nothing():
    read_text("the scanner is built once")
    junk = b"._ \x00\xff\xfe" * 100_000
    tracemalloc.start()
    reading = read_chunks([b"FAILED a.py::" + b"[x " * 1000, *[junk] * 50, b"\n", PLAIN.read_bytes()])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [failure.test for failure in reading.failures] == [failure.test for failure in read(PLAIN).failures]
    assert peak < 10_000_000


def test_bare_carriage_returns_end_lines():
    assert read_stream(io.BytesIO(PLAIN.read_bytes().replace(b"\n", b"\r"))) == read(PLAIN)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_may_start_with_box_drawing(encoding):
    log = f"┌{'─' * 300}┐\n" + failing({"test_a": "KeyError"})
    assert read_stream(io.BytesIO(log.encode(encoding))) == read_text(log)


def test_windows_1252_reads_like_utf_8():
    assert read_chunks([failing({"test_café": "KeyError: 'é'"}).encode("cp1252")]).failures[0].name == "test_café"


def test_a_jenkins_console_note_is_removed():
    assert read_text("\x1b[8mha:////4NDs0c2Vj\x1b[0m" + failing({"test_a": "KeyError"})).failures[0].name == "test_a"


def test_parallel_tasks_keep_their_own_lines():
    log = "[a] --- FAIL: TestA (0.1s)\n[b]     b_test.go:1: other\n[a]     a_test.go:1: mine\n"
    assert read_text(log).failures[0].error == "mine"


def test_lines_count_from_the_log_and_from_the_step():
    log = "set up\n##[group]Run make\n##[endgroup]\n##[group]Run pytest\n##[endgroup]\n" + failing({"test_a": "E"})
    (failure,) = read_text(log).failures
    assert failure.line == 6
    assert failure.step_line == 3


def test_readers_work_in_parallel_threads():
    data = NOISE * 30_000 + PLAIN.read_bytes()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(read_chunks, [[data]] * 8)) == {read_chunks([data])}


def test_a_huge_id_keeps_its_name_and_family():
    name = "test_" + "very_" * 70 + "long"
    (failure,) = read_text(failing({f"{name}[{'p' * 3000}]": "x" * 900})).failures
    assert failure.name == name
    assert failure.family == f"tests/test_shop.py::{name}"
    assert len(failure.test) == 1000
    assert len(failure.error) == 500
    assert failure.selection.arguments == ("pytest", failure.family)


def test_a_long_traceback_is_cut_around_its_error():
    body = [*(f"    step({n})" for n in range(300)), "E   OSError: gone", *(f"E   row {'é' * 400}" for _ in range(50))]
    (failure,) = read_text("\n".join(["____ test_a ____", *body])).failures
    assert "OSError: gone" in failure.excerpt
    assert len(failure.excerpt) <= 3000


def test_the_rerun_command_is_quoted():
    (failure,) = read_text(failing({"test_a[$(reboot); 'x']": "KeyError"})).failures
    assert shlex.split(str(failure.selection)) == ["pytest", "tests/test_shop.py::test_a[$(reboot); 'x']"]


def test_too_many_failures_are_capped_and_said_so():
    reading = read_text(failing({f"test_{n}": "assert 0" for n in range(MAX_FAILURES + 1)}))
    assert len(reading.failures) == MAX_FAILURES
    assert reading.finished is False
    assert "2,000" in reading.problem


def test_a_log_made_of_hints_is_given_up(monkeypatch):
    monkeypatch.setattr(line_router, "MAX_EFFORT", 1000)
    reading = read_text(failing({"test_a": "KeyError"}) + "\nFAIL FAIL" * 5000)
    assert len(reading.failures) == 1
    assert reading.finished is False
    assert "only its start" in reading.problem


@pytest.mark.parametrize(
    "log",
    [
        "",
        "FAILED tests/test_a.py::test_a - KeyError",
        "FAILED tests/test_a.py::test_a - KeyError\n=== 2 failed in 1s ===",
        failing({"test_a": "KeyError"}) + "\n=== test session starts ===\ntests/test_b.py ..",
        failing({"test_a": "KeyError"}) + "\nrun.sh: line 3:    71 Killed        pytest more",
        failing({"test_a": "KeyError"}) + "\n##[error]Process completed with exit code 137.",
        failing({"test_a": "KeyError"}) + "\nsrc/io.c:12:5: error: 'fd' undeclared",
        "=== 3 passed in 1s ===\n##[error]Process completed with exit code 1.",
    ],
)
def test_doubt_means_unfinished(log):
    assert not read_text(log).finished


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("> mocha --bail", ""),
        ("+ go test -failfast ./...", ""),
        ("", 'Traceback (most recent call last):\n  File "run.py", line 1, in <module>\nImportError: no'),
        ("", "Error: Cannot find module 'jest'\n\nNode.js v20.20.2"),
        ("", "run.sh: line 2: rspec: command not found"),
        ("", "/usr/bin/python3: No module named nose2"),
        ("", "error: could not compile `shop` (lib test)"),
        ("", "no tests ran in 0.00s"),
        ("", "No tests found, exiting with code 1"),
        ("", 'Error: No test files found: "cart.js"'),
        ("", " Exception during run: Error: Cannot find module 'cart'"),
        ("", "Bailed out after 1 failure"),
        ("", "=== RUN   TestLater"),
        ("", "    [junit] Test shop.CartTest FAILED"),
        ("[INFO] Scanning for projects...", ""),
        ("", "shop.CartTest > adds FAILED\n1 test completed, 1 failed"),
    ],
)
def test_signs_of_tests_that_did_not_run(before, after):
    run = "--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tshop\t0.1s"
    assert read_text(f"+ go test -failfast=false\nTraceback (most recent call last):\n{run}").finished
    assert not read_text(f"{before}\n{run}\n{after}").finished


def test_a_child_that_dies_in_a_passing_run_blames_no_test():
    log = "tests/test_a.py::test_child \nSegmentation fault (core dumped)\nPASSED\n=== 1 passed in 1s ==="
    assert read_text(log).failures == ()


def test_the_job_time_limit_blames_the_running_test():
    log = "tests/test_a.py::test_a PASSED\ntests/test_a.py::test_b \n##[error]The operation was canceled."
    assert [failure.name for failure in read_text(log).failures] == ["test_b"]


@pytest.mark.parametrize(
    "log",
    [
        "> Task :shop:test FAILED",
        "FAILED: src/CMakeFiles/core.dir/io.cc.o",
        "ERROR shop::cart - the cart is gone",
        "ERROR: pip's dependency resolver does not take all packages into account",
        "tests/test_a.py::test_a ERROR [shop.cart] retrying\nPASSED\n=== 1 passed in 1s ===",
        "=== XFAILURES ===\n____ test_a ____\nE   assert 0",
        "=== RUN   TestA/FAILED_OVER\n--- PASS: TestA/FAILED_OVER (0.00s)",
    ],
)
def test_look_alikes_are_no_failures(log):
    assert read_text(log).failures == ()


def test_ten_families_with_one_telling_error_are_its_victims():
    full = {f"test_{n}": f"OSError: [Errno 28] No space left on device: '/tmp/t{n}/data'" for n in range(10)}
    reading = read_text(failing({**full, "test_other": "KeyError: 'a'"}))
    assert len(reading.failures) == 11
    assert len(reading.cause.victims) == 10
    assert "No space left" in reading.cause.error


@pytest.mark.parametrize(
    "errors",
    [
        {f"test_{n}": "OSError: No space left on device" for n in range(9)},
        {f"test_one[{n}]": "OSError: No space left on device" for n in range(20)},
        {f"test_{n}": f"AssertionError: assert {n} == 0" for n in range(20)},
    ],
)
def test_few_families_or_a_bare_assertion_share_no_cause(errors):
    assert read_text(failing(errors)).cause is None


def test_combining_drops_repeats_and_finds_the_shared_cause():
    parts = [read_text(failing({f"test_{n % 10}": "OSError: No space left on device"})) for n in range(12)]
    assert len(combine(parts).failures) == 10
    assert len(combine(parts).cause.victims) == 10
    assert combine(parts).finished is True
    assert not combine([*parts, read_text("")]).finished
    assert not combine([]).finished


@pytest.mark.parametrize("line", PASSING_LINES)
def test_a_passing_line_wakes_no_rule(line):
    data = bytearray(f"2026-03-02T10:15:42.1234567Z {line.format(n=12)}\n".encode())
    assert line_router.rulebook().scanner.scan(data, 0, len(data)) == []


@pytest.mark.parametrize(
    ("log", "families"),
    [
        (
            "Tests in error:\n  adds[0: a (b)](shop.CartTest): no\n  shop.TillTest",
            ["shop.CartTest.adds", "shop.TillTest"],
        ),
        ("shop.cart_test.adds  Time elapsed: 0 s  <<< FAILURE!", ["shop.cart_test.adds"]),
        ("FAILED tests/test_a.py::test_a@database - KeyError", ["tests/test_a.py::test_a"]),
        ("=== FAILURES ===\n__ test_a __\nE   KeyError\n__ Results __\n=== 1 failed in 1s ===", ["test_a"]),
    ],
)
def test_unusual_ids(log, families):
    assert [failure.family for failure in read_text(log).failures] == families


@pytest.mark.parametrize("write", [go_log, go_events, vitest_log])
def test_the_lines_looked_at_grow_with_the_failures_and_no_faster(write, monkeypatch):
    monkeypatch.setattr(line_router, "MAX_EFFORT", 300 * 40)
    reading = read_text(write({f"case_{number}": "failed" for number in range(300)}) + "more output\n" * 12_000)
    assert len(reading.failures) == 300
    assert reading.problem is None


def test_a_go_event_with_escaped_characters_keeps_its_output():
    event = '{{"Action":"{}","Package":"shop","Test":"TestA/1\\u003c2","Output":"    a_test.go:3: no"}}\n'
    assert read_text(event.format("output") + event.format("fail")).failures[0].error == "no"
