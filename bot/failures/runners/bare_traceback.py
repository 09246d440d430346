"""A Python traceback that someone pasted without the runner's lines. Its frames name the test."""

from collections.abc import Mapping

from bot.failures.lazy_regex import regex
from bot.failures.runner import Runner
from bot.failures.runners.blocks import CI_LINE, FAR, MAX_PASTE
from bot.failures.tracebacks import Frame, Traceback, tracebacks_in

_TEST_FILE = regex(r"test_\w+\.py$|\w+_tests?\.py$|tests?\.py$")
_TEST_FUNCTION = regex(r"test(?:_|[A-Z])")
# A script that is one test has a `run_test`, or calls into its framework: test/functional/wallet_send.py
_IN_TEST_FOLDER = regex(r"(?:^|[/\\])(?:tests?|qa|functional|rpc-tests)[/\\]+[\w-]+\.py$|^(?:\./)?[\w-]+\.py$")
_FRAMEWORK = regex(r"test_framework[/\\]")
_INSTALLED = regex(r"[/\\](?:site|dist)-packages[/\\]")


class BareTraceback(Runner):
    name = "traceback"
    in_pastes = b'.py", line '

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Read bare tracebacks as failures, but only in a paste without any runner's output.

        A job's log has passing tests' tracebacks too.
        """
        data = self.line.window.data
        has_runner = any(runner.drafts or runner.summaries or not runner.complete for runner in runners.values())
        if has_runner or len(data) > MAX_PASTE or CI_LINE.search(data):
            return
        lines = [self.line, *self.line.before(FAR)][::-1]
        for traceback in tracebacks_in([line.text for line in lines]):
            if frame := _test_frame(traceback):
                is_script = not _is_test_function(frame)
                test, file = (frame.file_name, None) if is_script else (frame.function, frame.path)
                excerpt = traceback.excerpt(frame.file_name)
                self.fail(lines[traceback.start], test, error=traceback.error, excerpt=excerpt, file=file)


def _test_frame(traceback: Traceback) -> Frame | None:
    """The outermost frame of a test function, or else of a script that is one test."""
    frames = [frame for frame in traceback.frames if not _INSTALLED.search(frame.path)]
    scripts = [frame for frame in frames if frame.function == "run_test" and _IN_TEST_FOLDER.search(frame.path)]
    if any(_FRAMEWORK.search(frame.path) for frame in frames):
        scripts += [frame for frame in frames if _IN_TEST_FOLDER.search(frame.path)]
    return next(filter(_is_test_function, frames), next(iter(scripts), None))


def _is_test_function(frame: Frame) -> bool:
    return bool(_TEST_FILE.match(frame.file_name) and _TEST_FUNCTION.match(frame.function))
