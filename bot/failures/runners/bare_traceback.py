"""A Python traceback that someone pasted without the runner's lines. Its frames name the test."""

from collections.abc import Mapping

from bot.failures.lazy_regex import regex
from bot.failures.runner import Runner
from bot.failures.runners.blocks import CI_LINE, FAR, MAX_PASTE
from bot.failures.tracebacks import Frame, Traceback, tracebacks_in

_TEST_FILE = regex(r"test_\w+\.py$|\w+_tests?\.py$|tests?\.py$")
_TEST_FUNCTION = regex(r"test(?:_|[A-Z])")
# A framework calls `run_test` in a script that is one test: test/functional/wallet_send.py
_IN_TEST_FOLDER = regex(r"(?:^|[/\\])(?:tests?|qa|functional|rpc-tests)[/\\]+[\w-]+\.py$|^(?:\./)?[\w-]+\.py$")
_INSTALLED = regex(r"[/\\](?:site|dist)-packages[/\\]")


class BareTraceback(Runner):
    name = "traceback"
    in_pastes = b'.py", line '

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Only a paste in which no runner speaks is read so. A job's log has passing tests' tracebacks too."""
        data = self.line.window.data
        has_runner = any(runner.drafts or runner.summaries or not runner.complete for runner in runners.values())
        if has_runner or len(data) > MAX_PASTE or CI_LINE.search(data):
            return
        lines = [self.line, *self.line.before(FAR)][::-1]
        for traceback in tracebacks_in([line.text for line in lines]):
            if traceback.error and (frame := _test_frame(traceback)):
                is_script = frame.function == "run_test"
                test, file = (frame.file_name, None) if is_script else (frame.function, frame.path)
                excerpt = traceback.excerpt(frame.file_name)
                self.fail(lines[traceback.start], test, error=traceback.error, excerpt=excerpt, file=file)


def _test_frame(traceback: Traceback) -> Frame | None:
    """The outermost frame that is a test function, or the `run_test` of a script that a framework called."""
    for depth, frame in enumerate(traceback.frames):
        is_function = _TEST_FILE.match(frame.file_name) and _TEST_FUNCTION.match(frame.function)
        is_called = depth == 0 or traceback.frames[depth - 1].file_name != frame.file_name
        is_script = frame.function == "run_test" and is_called and _IN_TEST_FOLDER.search(frame.path)
        if (is_function or is_script) and not _INSTALLED.search(frame.path):
            return frame
    return None
