"""A project's own patterns read its harness."""

import io
import random

import pytest

from bot.failures import LogReader, Pattern, pattern_problem, read_stream, read_text
from bot.failures.log import BLOCK
from bot.failures.patterns import compiled
from bot.failures.required_words import required_words

RIG = Pattern(r"^\[rig\] BROKEN +(?P<test>\S+)(?:: (?P<error>.*))?$", r"\[rig\] fine +(?P<test>\S+)")
LOG = "[rig] fine pump\n[rig] BROKEN valve_é: gauge read 0\n[rig] BROKEN tank\n  it is dry\n[rig] 1 ok, 2 failed\n"


def outline(reading):
    return [(failure.test, failure.outcome, failure.error, failure.line) for failure in reading.failures]


@pytest.mark.parametrize("prefix", ["", "2026-03-02T10:15:42.1234567Z ", "\x1b[31m", "[10:15:42] \x1b[1m"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_stamps_colours_and_line_ends_do_not_matter(prefix, line_end):
    data = "".join(f"{prefix}{line}{line_end}" for line in LOG.splitlines()).encode()
    reading = read_stream(io.BytesIO(data), [RIG])
    assert outline(reading) == [("valve_é", "failed", "gauge read 0", 2), ("tank", "failed", "it is dry", 3)]
    assert reading.finished is True
    assert reading.unexplained is None


def test_a_pass_after_a_failure_is_a_retry():
    log = "[rig] fine a\n[rig] BROKEN a\n[rig] BROKEN b\n" + "working\n" * (BLOCK // 4) + "[rig] fine b"
    assert [failure.outcome for failure in read_text(log, [RIG]).failures] == ["failed", "flaky"]


def test_a_log_level_is_part_of_the_line():
    (failure,) = read_text("[ERROR] case 7 is wrong", [Pattern(r"\[ERROR\] (?P<test>.+) is wrong")]).failures
    assert failure.test == "case 7"


@pytest.mark.parametrize("more", ["[rig] CRASHED pipe\n", "[rig] 1 ok, 3 failed\n"])
def test_what_the_pattern_misses_is_unexplained(more):
    assert read_text(LOG.replace("[rig] 1 ok", f"{more}[rig] 1 ok"), [RIG]).unexplained == more.strip()


def test_a_pattern_that_would_backtrack_is_safe():
    assert read_text(("a" * 4000 + "!\n") * 50, [Pattern(r"^(?P<test>(a+)+)$")]).failures == ()


def test_an_empty_name_is_no_test():
    assert read_text("one\n\ntwo", [Pattern("(?P<test>x*)")]).failures == ()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("(?P<test>", "not a valid"),
        ("FAILED (.*)", "group named test"),
        (r"(?P<test>\w+) \1", "linear time"),
        (r"(?P<test>\w+)(?= FAILED)", "linear time"),
        (r"(?<!ok )(?P<test>\w+)", "linear time"),
        (r"(?P<test>(\pL{900}){900})", "too large"),
        (r"(?P<test>.{900}.{900})", "too large"),
        ("(?P<test>a)" + "b" * 1000, "longer than"),
    ],
)
def test_a_bad_pattern_is_named(source, words):
    assert words in pattern_problem(source)
    with pytest.raises(ValueError, match=words):
        LogReader([Pattern(source)])


@pytest.mark.parametrize(("between", "is_explained"), [("", True), ("suite two\n  b_two went wrong\n", False)])
def test_one_failure_explains_one_suites_count(between, is_explained):
    log = f"BROKEN a_one\n3 ok, 1 failed\n{between}3 ok, 1 failed\n"
    assert read_text(log, [Pattern(r"BROKEN (?P<test>\S+)")]).finished == is_explained


PIECES = [
    "ab",
    "c",
    "Fail",
    "✗",
    " ",
    ":",
    r"\.",
    r"\d",
    ".",
    "[a-c]",
    "[]|(]",
    "[[:alpha:]]",
    r"\x61",
    r"\Qa(\E",
    r"\pL",
]
REPEATS = ["", "", "", "?", "*", "+", "{2}", "{0,1}", "+?"]


def random_expression(chance, depth=0):
    def part():
        if depth < 2 and chance.random() < 0.25:
            return f"{chance.choice(['(', '(?:', '(?i:'])}{random_expression(chance, depth + 1)})"
        return chance.choice(PIECES)

    branches = range(chance.choice([1, 1, 2]))
    return "|".join("".join(part() + chance.choice(REPEATS) for _ in range(chance.randint(1, 3))) for _ in branches)


@pytest.mark.parametrize("seed", range(5))
def test_no_line_that_matches_lacks_the_words_that_are_searched_for(seed):
    chance, matches = random.Random(seed), 0
    texts = [
        "".join(chance.choices(["a", "b", "ab", "c", "Fail", "✗", " ", ":", ".", "1", "("], k=5)) for _ in range(80)
    ]
    for source in (random_expression(chance) for _ in range(150)):
        for text in (text for text in texts if compiled(source).search(text.encode())):
            matches += 1
            assert all(any(word.lower() in text.lower() for word in choice) for choice in required_words(source)), (
                source
            )
    assert matches > 1000


@pytest.mark.parametrize(
    "source",
    [
        r"(?:BROKEN|DEAD): (?P<test>\S+)",
        r"(?i)broken: (?P<test>\S+)",
        r"^\S+ (?P<test>\w{5})$",
        r"BROKEN: (?P<test>\S+)",
    ],
)
def test_colour_between_a_patterns_words_hides_nothing(source):
    log = "all is well here\r\n2026-03-02T10:15:42.1234567Z \x1b[31mBROKEN\x1b[0m: valve\r\nBROKEN\n"
    assert [(failure.test, failure.line) for failure in read_text(log, [Pattern(source)]).failures] == [("valve", 2)]
