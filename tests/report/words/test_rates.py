"""A rate reads and ranks alike, however its unit is spelled."""

from dataclasses import replace

import pytest

from bot import Run, compare
from bot.report.context import Context
from bot.report.words import wording

RATES = ["ops/s", "IOPS", "req/sec", "fps", "requests per minute", "MB/s", "Mpps", "rowsPerSecond", "req/s/core"]


def row_of(before, after, unit, **changes):
    runs = (Run.from_samples({unit: [level * 0.999, level, level * 1.001]}, unit=unit) for level in (before, after))
    base, head = (replace(run, benchmarks=(replace(run.benchmarks[0], **changes),)) for run in runs)
    return compare([base], [head]).rows[0]


@pytest.mark.parametrize("unit", RATES)
@pytest.mark.parametrize(
    ("after", "words"), [(10, "10× slower"), (80, "25% slower"), (195, "95% faster"), (300, "3× faster")]
)
def test_wording(unit, after, words):
    assert wording.change(row_of(100, after, unit)) == words


@pytest.mark.parametrize("unit", RATES)
def test_a_tenth_of_a_rate_ranks_above_twice_a_time(unit):
    rows = wording.worst_first([row_of(1, 2, "s"), row_of(100, 10, unit)], Context())
    assert [row.name for row in rows] == [unit, "s"]


def test_a_change_in_an_unknown_direction_is_neither_better_nor_worse():
    assert wording.change(row_of(100, 83, "widgets", guessed=True)) == "17% lower"
