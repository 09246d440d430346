import pytest


@pytest.fixture
def database():
    raise ConnectionRefusedError(111, "Connection refused")


def test_empty():
    assert sum([]) == 0


def test_total():
    print("Setting the seed, use SHOP_TEST_SEED=1234 to reproduce.")
    assert sum([1, 2]) == 4


def test_saved(database):
    assert database


@pytest.mark.xfail(reason="rounding")
def test_rounding():
    assert 0.1 + 0.2 == 0.3


class TestDiscount:
    @pytest.mark.parametrize("code", ["TEN", "a - b [c]"])
    def test_code(self, code):
        try:
            {"TEN": 10}[code]
        except KeyError as error:
            raise ValueError(f"unknown code {code}") from error

    def test_a_title_so_long_that_it_leaves_no_room_for_more_than_one_underscore(self):
        raise TimeoutError("the price service did not answer")
