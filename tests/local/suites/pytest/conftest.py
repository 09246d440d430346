import os
from pathlib import Path

import pytest


@pytest.fixture
def fails():
    """Counts a try of this name, and tells whether $FAILING lists it, as in `flake:1 flake:2`."""

    def count(name):
        with (file := Path(os.environ["TRIES"], name)).open("a") as tries:
            tries.write(".")
        return f"{name}:{file.stat().st_size}" in os.environ["FAILING"].split()

    return count
