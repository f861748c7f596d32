import pytest

from bot.measure.rounds.command import describe


@pytest.mark.parametrize(
    ("readings", "habit"),
    [
        ([(0.002, 1)] * 95 + [(0.002, 0)] * 3 + [(0.002, 2)] * 2, None),
        ([(0.002, 1)] * 40 + [(0.002, 0)] * 60, "waits for about 60% of its time"),
        ([(0.002, 0)] * 100, "waits for about 100% of its time"),
        ([(0.002, 4)] * 50 + [(0.002, 1)] * 50, "would use about 2.5 cores"),
        ([(0.002, 4)] * 50 + [(0.2, 1)] * 50, None),  # a parallel start, read_at at more often than the long rest
        ([(0.002, 1)] * 3, "ends before the scheduler could interleave two of it"),
    ],
)
def test_what_makes_a_command_unfit(readings, habit):
    assert describe(readings) == habit
