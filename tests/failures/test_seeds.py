"""A seed is kept only where the test or its runner says that it matters."""

import pytest

from bot.failures import read_text

LOG = """\
=================================== FAILURES ===================================
__________________________________ test_norm ___________________________________
E       assert 1 == 2
----------------------------- Captured stdout call -----------------------------
{}
=========================== short test summary info ============================
FAILED test_ops.py::test_norm - assert 1 == 2
============================== 1 failed in 0.10s ===============================
"""


@pytest.mark.parametrize(
    ("printed", "seed"),
    [
        ("Use SHOP_SEED=7 to reproduce.", "7"),
        ("It failed with SEED=7", "7"),
        ("SHOP_SEED=7", "7"),
        ("PATH=/bin\nPYTHONHASHSEED=0\nSHELL=sh", None),
        ("    train(model, SEED=42)", None),
        ("+ docker run -e DB_SEED=1 shop", None),
    ],
)
def test_a_variable_that_the_test_prints(printed, seed):
    (failure,) = read_text(LOG.format(printed)).failures
    assert failure.seed == seed
