"""What holds for every reading, whatever the input. The property tests and the fuzzer share it."""

import re

UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def check(reading):
    assert not (reading.finished and (reading.problem or reading.unexplained or reading.errors))
    for text in (reading.unexplained or "", *(line.text for line in reading.marked)):
        assert len(text) <= 500
        assert not UNSAFE.search(text)
        assert "\n" not in text
    assert len({(failure.test, failure.id) for failure in reading.failures}) == len(reading.failures)
    for failure in reading.failures:
        for text in (failure.test, failure.name, failure.family):
            assert 0 < len(text) <= 1000
        for text in (
            failure.test,
            failure.name,
            failure.family,
            failure.scope,
            failure.file,
            failure.seed,
            str(failure.selection),
        ):
            assert not UNSAFE.search(text or "")
            assert "\n" not in (text or "")
    for found in filter(None, (*reading.failures, reading.cause, *reading.errors)):
        assert len(found.error) <= 500
        assert len(found.excerpt) <= 3000
        assert found.excerpt.count("\n") < 30
        assert not UNSAFE.search(found.error + found.excerpt)
        assert found.line is None or found.line >= 1
