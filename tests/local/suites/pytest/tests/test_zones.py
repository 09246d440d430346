def test_later(fails):
    assert not fails("later")
