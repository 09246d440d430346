import logging


def check_even(size):
    assert size % 2 == 0, f"{size} is odd"


def test_sizes():
    for size in (1, 2):
        yield check_even, size


def test_price():
    logging.warning("Setting the seed, use SHOP_TEST_SEED=1234 to reproduce.")
    raise OSError("the price service hung up")


class TestDiscount:
    def test_code(self):
        assert "TEN".lower() == "TEN"
