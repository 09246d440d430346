"""pytest's and Maven's output in a line, for tests that are about what happens after a log is read."""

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


def maven_log(classes, failures=(), dead_fork=False):
    """A run of these classes of three tests each. A failure is (class, method, error, line).

    With `dead_fork`, a later class never ends, and Surefire gives up on its fork.
    """
    lines = ["[INFO] Scanning for projects...", "[INFO]  T E S T S"]
    for name in classes:
        failed = [failure for failure in failures if failure[0] == name]
        counts = f"Tests run: 3, Failures: {len(failed)}, Errors: 0, Skipped: 0, Time elapsed: 2.1 s"
        ending = f"[ERROR] {counts} <<< FAILURE! - in {name}" if failed else f"[INFO] {counts} - in {name}"
        lines += [f"[INFO] Running {name}", ending]
        for _, method, error, line in failed:
            frame = f"\tat {name}.{method}({name.rpartition('.')[2]}.java:{line})"
            lines += [f"[ERROR] {name}.{method}  Time elapsed: 0.4 s  <<< FAILURE!", error, frame, ""]
    if dead_fork:
        lines.append("[INFO] Running org.acme.SoakTest")
    totals = f"Tests run: {3 * len(classes)}, Failures: {len(failures)}, Errors: 0, Skipped: 0"
    lines += ["[INFO] Results:", f"[{'ERROR' if failures else 'INFO'}] {totals}"]
    if not (failures or dead_fork):
        return "\n".join([*lines, "[INFO] BUILD SUCCESS", ""])
    why = "There was a timeout or other error in the fork" if dead_fork else "There are test failures."
    goal = "org.apache.maven.plugins:maven-surefire-plugin:3.2.5:test (default-test) on project ledger"
    return "\n".join([*lines, "[INFO] BUILD FAILURE", f"[ERROR] Failed to execute goal {goal}: {why} -> [Help 1]", ""])


def _traceback(test, error):
    path, _, within_file = test.partition("::")
    function = within_file.partition("[")[0].rpartition("::")[2]
    heading = _rule(within_file.replace("::", "."), "_")
    marked = "\n".join(f"E       {line}" for line in error.splitlines())
    return f"{heading}\n\n    def {function}():\n>       exercise()\n{marked}\n\n{path}:12: {error.partition(':')[0]}"


def _rule(title, character="="):
    return f"{character} {title} {character}".center(80, character)
