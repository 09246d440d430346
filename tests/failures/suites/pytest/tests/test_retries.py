attempts = []


def test_second_time_lucky():
    attempts.append(1)
    assert len(attempts) > 1


def test_never_lucky():
    raise OSError("the printer is on fire")
