"""pytest's output in a line, for tests that are about what happens after a log is read."""

TEST = "tests/test_upload.py::test_resumes_after_reset"
ERROR = "ConnectionResetError: the peer closed the upload stream"


def pytest_log(*failures, error=ERROR, passed=(), flaky=(), unnamed_passes=0):
    """A verbose run. A failure is a test's id or an (id, error) pair; with no test named at all, `TEST` fails.

    The `flaky` tests fail once and pass on the runner's own retry. `unnamed_passes` are only counted.
    """
    if not (failures or passed or flaky):
        failures = [TEST]
    errors = dict((failure, error) if isinstance(failure, str) else failure for failure in failures)
    outcomes = [(test, "PASSED") for test in passed]
    outcomes += [(test, outcome) for test in flaky for outcome in ("RERUN", "PASSED")]
    outcomes += [(test, "FAILED") for test in errors]
    counts = {"failed": len(errors), "passed": len(passed) + len(flaky) + unnamed_passes, "rerun": len(flaky)}
    lines = [
        _rule("test session starts"),
        "platform linux -- Python 3.12.4, pytest-8.3.2, pluggy-1.5.0",
        f"collecting ... collected {counts['failed'] + counts['passed']} items",
        "",
        *(f"{test} {outcome} [{100 * n // len(outcomes):3}%]" for n, (test, outcome) in enumerate(outcomes, 1)),
        "",
    ]
    if errors:
        lines += [_rule("FAILURES"), *(_traceback(*failure) for failure in errors.items())]
        lines += [_rule("short test summary info"), *(f"FAILED {test} - {text}" for test, text in errors.items())]
    totals = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count)
    return "\n".join([*lines, _rule(f"{totals} in 1.25s"), ""])


def passing_log():
    return pytest_log(passed=[TEST])


def _traceback(test, error):
    path, _, within_file = test.partition("::")
    function = within_file.partition("[")[0].rpartition("::")[2]
    heading = _rule(within_file.replace("::", "."), "_")
    marked = "\n".join(f"E       {line}" for line in error.splitlines())
    return f"{heading}\n\n    def {function}():\n>       exercise()\n{marked}\n\n{path}:12: {error.partition(':')[0]}"


def _rule(title, character="="):
    return f"{character} {title} {character}".center(80, character)
