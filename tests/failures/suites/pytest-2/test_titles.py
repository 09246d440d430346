import pytest


# Around 80 columns, a title has a few underscores, one at its end, or none.
@pytest.mark.parametrize("word", ["x" * length for length in range(61, 68)])
def test_fits(word):
    assert not word
