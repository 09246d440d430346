"""Starts `samehere` as a process of its own: a new Python, or a fork of one that has made the imports already.

The imports are most of what a short command costs. The tests of the wheel and of the action start a new Python.
"""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import warnings

_FORKS = multiprocessing.get_context("forkserver")
_MODULES = "cli app.server queue.postgres app.scan app.workflow.step local.repeating app.doctor failures.sources"
_FORKS.set_forkserver_preload([__name__, *(f"bot.{name}" for name in _MODULES.split())])


def started(arguments, environ, directory, streams):
    """Start the bot in a new interpreter. `streams` are the paths of its input, its output and its errors."""
    stdin, stdout, stderr = streams
    with stdin.open("rb") as given, stdout.open("ab") as output, stderr.open("ab") as errors:
        command = [sys.executable, "-m", "bot", *arguments]
        return subprocess.Popen(command, cwd=directory, env=environ, stdin=given, stdout=output, stderr=errors)


class Forked:
    """A forked bot, with as much of `Popen` as the tests use. `constants` are set first, by their dotted names."""

    def __init__(self, arguments, environ, directory, streams, constants=None):
        self._process = _FORKS.Process(target=_run, args=(arguments, environ, directory, streams, constants or {}))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.returncode


def _run(arguments, environ, directory, streams, constants):
    from bot.cli import main

    os.environ.clear()
    os.environ.update(environ)
    os.chdir(directory)
    appending = os.O_WRONLY | os.O_APPEND | os.O_CREAT
    for number, (path, flags) in enumerate(zip(streams, (os.O_RDONLY, appending, appending), strict=True)):
        os.dup2(os.open(path, flags), number)
    sys.stdin = os.fdopen(0, closefd=False)
    for name, value in constants.items():
        module, _, attribute = name.rpartition(".")
        setattr(pkgutil.resolve_name(module), attribute, value)
    warnings.filterwarnings("ignore", "The RSA key")  # the fake App's is short
    sys.argv = ["samehere", *arguments]
    main()
