"""Notes each file of the project before this process changes it, so that the change can be undone.

A comparison of the folder before and after could not tell the tests' files from those that a person saves meanwhile.
"""
# ruff: noqa: PTH102, PTH112, PTH113, PTH114, PTH118, PTH119, PTH120

from __future__ import annotations

import contextlib
import os
import sys
from json import dumps
from os import fsdecode, getpid, mkdir, write
from os.path import basename, dirname, isdir, isfile, islink, join, lexists, realpath
from shutil import copy2, copytree
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
# For each audit event, the places of its paths among its arguments, and of their `dir_fd`.
_CHANGES: dict[str, list[tuple[int, int | None]]] = {
    "open": [(0, None)],
    "os.truncate": [(0, None)],
    "sqlite3.connect": [(0, None)],
    "shutil.rmtree": [(0, None)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(1, 3)],
    "os.symlink": [(1, 2)],
}
_FOLLOWS_LINKS = ("open", "os.truncate", "sqlite3.connect")
# Another program may be using a database that is there already.
_ONLY_IF_NEW = ("os.mkdir", "sqlite3.connect")
_SHARING = frozenset(["socket.bind", "socket.connect", "subprocess.Popen", "os.system", "os.posix_spawn"])


class Journal:
    def __init__(self, project: str, scratch: str) -> None:
        self._project, self._scratch = join(realpath(project), ""), join(realpath(scratch), "")
        self._folder, self._file = "", -1
        self._seen: set[str] = set()
        self.has_shared = False
        """This process has used something that a second one would use too: a file, a socket or a program."""

    def start(self, folder: str) -> None:
        """Write the rows `[path, copy or null]` and the copies to this folder from now on."""
        if not self._folder:
            sys.addaudithook(self._hear)
        self._folder, self._seen, self.has_shared = folder, set(), False
        self._file = os.open(join(folder, "journal"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def widen(self, project: str) -> None:
        """Take this folder for the project's, if the tests were started below it."""
        if self._project.startswith(above := join(realpath(project), "")):
            self._project = above

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _SHARING:
            self.has_shared = True
        elif event in _CHANGES and (event != "open" or arguments[2] & _WRITING):
            for place, dir_fd in _CHANGES[event]:
                with contextlib.suppress(Exception):  # An error here would be raised in the test.
                    if dir_fd is None or arguments[dir_fd] in (None, -1):
                        self._note(event, fsdecode(arguments[place]))

    def _note(self, event: str, name: str) -> None:
        name = name.rstrip(os.sep)
        path = realpath(name) if event in _FOLLOWS_LINKS else join(realpath(dirname(name)), basename(name))
        is_ours = path.startswith(self._scratch) or basename(dirname(path)) == "__pycache__"
        if is_ours or path in self._seen or path == os.devnull or basename(path) in ("", ".", "..", ":memory:"):
            return
        self.has_shared |= basename(path) != "__pycache__"
        if not path.startswith(self._project) or (lexists(path) and event in _ONLY_IF_NEW):
            return
        self._seen.add(path)
        copy = join(self._folder, f"{getpid()}-{len(self._seen)}") if lexists(path) else None
        if copy and (islink(path) or isfile(path)):
            copy2(path, copy, follow_symlinks=False)
        elif copy and isdir(path) and event in ("shutil.rmtree", "os.rename"):
            copytree(path, copy, symlinks=True)
        elif copy and event == "os.rmdir":
            mkdir(copy)
        elif copy:
            return
        write(self._file, f"{dumps([path, copy])}\n".encode())
