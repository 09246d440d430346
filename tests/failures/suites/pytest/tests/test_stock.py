def test_total():
    raise KeyError("apples")
