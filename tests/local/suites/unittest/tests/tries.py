import os
from pathlib import Path


def fails(name):
    with (file := Path(os.environ["TRIES"], name)).open("a") as tries:
        tries.write(".")
    return f"{name}:{file.stat().st_size}" in os.environ["FAILING"].split()
