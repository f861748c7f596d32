"""A rate reads and ranks alike, however its unit is spelled."""

from dataclasses import replace

import pytest

from bot import Run, compare
from bot.analysis import Comparison
from bot.report.context import Context
from bot.report.text.terminal import text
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


def test_changes_in_an_unknown_direction_are_listed_together_as_changed():
    rows = [row_of(100, 50, "widgets", guessed=True), row_of(2, 1, "s"), row_of(100, 200, "gadgets", guessed=True)]
    assert [wording.verdict(row) for row in wording.worst_first(rows, Context())] == ["improved", "changed", "changed"]

    shown = text(Comparison("same-machine", (rows[0], rows[2])), width=None, colour=False)
    assert [shown.count(heading) for heading in ("Changed", "Improved", "Regressed")] == [1, 0, 0]


def requests(level, unit):
    return Run.from_samples({"serve": [level * 0.999, level, level * 1.001]}, unit=unit)


@pytest.mark.parametrize("earlier", ["req/sec", "req per second", "req / s"])
def test_a_rate_is_compared_with_another_spelling_of_its_unit(earlier):
    history = [requests(100 + number / 10, (earlier, "req/s")[number % 2]) for number in range(12)]
    (row,) = compare([requests(100, earlier)], [requests(50, "req/s")], design="separate", history=history).rows
    assert (row.verdict, row.unit, len(row.history)) == ("regressed", "req/s", 12)


@pytest.mark.parametrize("other", ["req/min", "rows/s"])
def test_a_rate_is_not_compared_with_another_rate(other):
    rows = compare([requests(100, other)], [requests(50, "req/s")]).rows
    assert {row.verdict for row in rows} == {"new", "missing"}
