"""The demo's test suite. Two of its tests depend on luck; set SEED to repeat a run."""

import os
import random

import pytest


@pytest.fixture
def luck(request):
    """SEED may hold two seeds, such as `2 1`. The second is for a test that runs alone, as in a retry."""
    seeds = os.environ.get("SEED", "").split() or [None]
    seed = seeds[-1 if len(request.session.items) == 1 else 0]
    return random.Random(seed and f"{seed} {request.node.name}")


def upload(chunks, luck):
    if luck.random() < 0.3:
        raise ConnectionResetError("the peer closed the upload stream")
    return b"".join(chunks)


def test_empty_upload():
    assert upload([], random.Random(0)) == b""


def test_resumes_after_reset(luck):
    assert upload([b"wid", b"get"], luck) == b"widget"


def test_mirrors_answer_in_order(luck):
    delays = {"primary": luck.uniform(10, 30), "backup": luck.uniform(20, 40)}
    first_to_answer = min(delays, key=delays.get)
    assert first_to_answer == "primary"
