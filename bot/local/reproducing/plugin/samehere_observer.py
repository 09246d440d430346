"""A pytest plugin that tells how each test ended, and runs tests in a given order.

`SAMEHERE_PLAN` names a folder with a `plan.json`. Rows are appended to `rows` beside it. With `serve` in the plan, the
plugin lists the suite, and then runs each plan whose folder it reads from the pipe `requests`, in a fork.
"""
# ruff: noqa: PTH109, PTH118, PTH120, PTH123

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import json
import os
import random
import select
import signal
import sys
import tempfile
import threading
from collections.abc import Generator
from json import dumps
from os import write
from random import getstate
from time import monotonic, time
from typing import Any

import pytest
from samehere_journal import Journal  # type: ignore[import-not-found]

# An option that is in force, and the argument that keeps it from changing or hiding what one test does.
_TURNED_OFF = {
    "numprocesses": "-n0",
    "cov_source": "--no-cov",
    "maxfail": "--maxfail=0",
    "reruns": "--reruns=0",
    "randomly_reorganize": "--randomly-dont-reorganize",
    "random_order_enabled": "--random-order-bucket=none",
}
_SECONDS_TO_END = 10
_START = os.getcwd()
_NOWHERE = os.open(os.devnull, os.O_WRONLY)


class _Run:
    """One plan, and the rows that answer it."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        with open(os.path.join(folder, "plan.json"), encoding="utf-8") as file:
            self.plan: dict[str, Any] = json.load(file)
        self._rows = os.open(os.path.join(folder, "rows"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        _journal.start(folder)

    def tell(self, kind: str, **fields: object) -> None:
        write(self._rows, f"{dumps({'kind': kind, **fields})}\n".encode())


_first_folder = os.environ.pop("SAMEHERE_PLAN")
_journal = Journal(_START, os.path.dirname(_first_folder))
_run = _Run(_first_folder)
_turned_off: list[str] = []
_addresses: dict[Any, str] = {}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    if configuration := getattr(early_config, "inipath", None):
        _journal.widen(str(configuration.parent))
    options = early_config.known_args_namespace
    _turned_off.extend(argument for name, argument in _TURNED_OFF.items() if getattr(options, name, None))
    options.no_cov = True  # pytest-cov reads it before the arguments are parsed again.
    # The order is listed as the plugins shuffle it, and then set by the plan.
    added = [argument for argument in _turned_off if "random" not in argument]
    args[:] = [*args, *added, "--tb=native"]
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    address, began = _address(item), monotonic()
    is_own = address in _run.plan["tests"]
    state = is_own and _random_state()
    _run.tell("started", test=address, at=time())
    # Its timer is no Python thread and no signal, so the tests cannot notice it.
    limit = _run.plan["seconds" if is_own else "seconds_of_others"]
    faulthandler.dump_traceback_later(limit, exit=True, file=_NOWHERE)
    yield
    faulthandler.cancel_dump_traceback_later()
    has_drawn = is_own and state != _random_state()
    _run.tell("ended", seconds=monotonic() - began, has_shared=_journal.has_shared, has_drawn=has_drawn)


def _random_state() -> object:
    """The state of `random` and of NumPy's own generator, which differs once a number has been drawn."""
    with contextlib.suppress(Exception):  # NumPy is not there, or is a mock.
        _, key, *position = sys.modules["numpy.random"].get_state()
        return getstate(), bytes(key), position
    return getstate()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed:
        error = call.excinfo.exconly(tryshort=True) if call.excinfo else str(report.longrepr)
        _run.tell("failed", error=error.strip().partition("\n")[0][:1000])
    elif report.passed and call.when == "call":
        _run.tell("passed")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> bool | None:
    items = {_address(item): item for item in session.items}
    if "order" in _run.plan:
        _run_in_order(items)
    elif "serve" in _run.plan:
        can_fork = _run.plan["serve"] and threading.active_count() == 1  # A fork would lack the other threads.
        _run.tell(
            "suite",
            addresses={item.nodeid: address for address, item in items.items()},
            turned_off=_turned_off,
            takes_seed=hasattr(session.config.option, "randomly_seed"),
            version=pytest.__version__,
            can_fork=can_fork,
        )
        if can_fork:
            _serve(items)
    else:
        return None
    return True


def pytest_unconfigure() -> None:
    """Force the process to end soon. A thread that a test has left running would keep it alive."""
    faulthandler.dump_traceback_later(_SECONDS_TO_END, exit=True, file=_NOWHERE)


def _address(item: Any) -> str:
    """The test as an argument names it. Its id starts at the root folder instead, which the arguments can move."""
    if item not in _addresses:
        path = os.path.relpath(str(getattr(item, "path", None) or item.fspath), _START).replace(os.sep, "/")
        _addresses[item] = path + "".join(item.nodeid.partition("::")[1:])
    return _addresses[item]


def _run_in_order(items: dict[str, Any]) -> None:
    plan, began = _run.plan, monotonic()
    waiting, own = [items[test] for test in plan["order"] if test in items][::-1], len(plan["tests"])
    while waiting:
        item = waiting.pop()
        # What is torn down depends on the next test, so that is chosen first.
        if len(waiting) > own and plan["seconds_before"] and monotonic() - began > plan["seconds_before"]:
            _run.tell("left out", count=len(waiting) - own)
            del waiting[own:]
        following: Any = waiting[-1] if waiting else None
        if plan["seed"] is not None:
            random.seed(plan["seed"])
            if "numpy" in sys.modules:
                sys.modules["numpy"].random.seed(plan["seed"])
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following.parent if following is item else following)
        if getattr(item, "cls", None):  # A second run gets a new instance.
            vars(item).pop("_instance", None)
            item._obj = None


def _serve(items: dict[str, Any]) -> None:
    requests = os.open(os.path.join(_first_folder, "requests"), os.O_RDONLY | os.O_NONBLOCK)
    replies = os.open(os.path.join(_first_folder, "replies"), os.O_RDWR)
    os.set_blocking(requests, True)
    endings = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    handlers = {number: signal.signal(number, signal.default_int_handler) for number in endings}
    state = getstate()  # Python reseeds a fork, which would undo a seed that a module has set.
    while write(replies, b".") and (request := os.read(requests, 4096)):
        has_ended, is_running = os.pipe()
        if not (child := os.fork()):
            try:
                os.setpgid(0, 0)
                for number, handler in handlers.items():
                    signal.signal(number, handler)
                random.setstate(state)
                _run_in_fork(os.fsdecode(request), items)
            finally:
                os._exit(0)
        os.close(is_running)
        try:
            with contextlib.suppress(OSError):
                os.setpgid(child, child)
            # The pipe may stay open in a process that a test has forked. `requests` closes when time is up.
            while not select.select([has_ended, requests], [], [], 0.1)[0] and not os.waitpid(child, os.WNOHANG)[0]:
                pass
        finally:
            with contextlib.suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            with contextlib.suppress(OSError):
                os.waitpid(child, 0)
            os.close(has_ended)


def _run_in_fork(folder: str, items: dict[str, Any]) -> None:
    global _run
    _run = _Run(folder)
    os.environ["TMPDIR"] = tempfile.tempdir = os.path.join(folder, "tmp")
    atexit._clear()  # The parent's handlers are the parent's to run.
    _run_in_order(items)
    atexit._run_exitfuncs()
