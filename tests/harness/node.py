"""Packages from npm, such as Jest and Vitest. `.ci/run` installs them, and puts their programs on the PATH."""

import shutil
from pathlib import Path

import pytest


def link_node_modules(project, program):
    """Give this folder the `node_modules` that holds the program, or skip the test."""
    found = shutil.which(program)
    if not found or Path(found).parent.name != ".bin":
        pytest.skip(f"{program} is not installed (no node_modules/.bin with it on PATH)")
    (project / "node_modules").symlink_to(Path(found).parents[1])
