"""Undoes what a run of pytest did to the project's files, from the plugin's journal."""

import contextlib
import filecmp
import json
import shutil
from pathlib import Path
from typing import Any


def rows_in(file: Path) -> list[Any]:
    """Read a file of JSON lines. A process that was killed may have left its last line unfinished."""
    return [json.loads(line) for line in file.read_bytes().split(b"\n")[:-1]] if file.exists() else []


def undo(folder: Path) -> list[Path]:
    """Undo the journal in this folder. Returns the new `__pycache__` folders, which stay to speed up later runs."""
    caches = []
    for name, copy in reversed(rows_in(folder / "journal")):
        path = Path(name)
        if copy is None and path.name == "__pycache__":
            caches.append(path)
        else:
            with contextlib.suppress(OSError):
                _restore(path, Path(copy) if copy else None)
    return caches


def _restore(path: Path, copy: Path | None) -> None:
    if copy and _kind(copy) == _kind(path) == "file":
        if not filecmp.cmp(copy, path, shallow=False):
            shutil.copy2(copy, path)
    elif copy and _kind(copy) == _kind(path) == "folder":
        for saved in copy.iterdir():
            _restore(path / saved.name, saved)
    else:
        if _kind(path) == "folder":
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if copy:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(copy, path)


def _kind(path: Path) -> str | None:
    return "link" if path.is_symlink() else "folder" if path.is_dir() else "file" if path.exists() else None
