from hypothesis import given, settings
from hypothesis import strategies as st

from bot.github.pacing import Urgency, next_write_at


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(Urgency), st.integers(0, 40)), min_size=60), st.integers(1, 12))
def test_no_minute_or_hour_ever_holds_more_than_its_budget(wishes, per_minute):
    per_hour, made, now = 4 * per_minute, [], 0.0
    for urgency, pause in wishes:
        recent = [at for at in made if at >= now + pause - 3600]
        made.append(now := next_write_at(recent, per_minute, per_hour, urgency, now + pause))

    for window, budget in ((1, 1), (60, per_minute), (3600, per_hour)):
        assert all(later - earlier >= window for earlier, later in zip(made, made[budget:], strict=False))


def test_as_the_budget_runs_out_issues_wait_first_and_commands_last():
    def may_write(count):
        recent = [float(second) for second in range(count)]
        return [urgency for urgency in Urgency if next_write_at(recent, 60, 100, urgency, 1000.0) == 1000]

    assert [may_write(count) for count in (79, 80, 90, 100)] == [
        [Urgency.COMMAND, Urgency.PULL, Urgency.ISSUE],
        [Urgency.COMMAND, Urgency.PULL],
        [Urgency.COMMAND],
        [],
    ]


def test_past_half_of_the_hour_issues_slow_down_so_that_their_hits_merge():
    recent = [10.0 * n for n in range(230)]

    assert next_write_at(recent[-200:], 60, 450, Urgency.ISSUE, recent[-1]) == recent[-1] + 1
    assert next_write_at(recent, 60, 450, Urgency.ISSUE, recent[-1]) == recent[-1] + 8
