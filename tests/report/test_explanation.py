import numpy as np

from bot.analysis import Range, Side, Welch
from bot.report.explanation import explain
from tests.report.examples import Rendered, comparison, from_zero, one_sided, quiet, row


def explained(*rows):
    return Rendered(explain(rows, comparison(*rows))).text


def test_it_gives_the_samples_history_test_floor_and_reason():
    example = row(
        base=Side(0.3, np.array([0.31, 0.29, 0.3]), 1),
        head=Side(0.361, np.linspace(0.35, 0.372, 30), 2),
        history=np.array([0.29, 0.3, 0.31]),
        noise=0.03,
        median_difference=Range(0.0635, 0.037, 0.089),
        welch=Welch(-5.634, 9.815, 0.000116),
    )
    assert [line for line in explained(example).splitlines() if line][:-1] == [
        "parse: regressed",
        "The reason.",
        "Change: 21% slower (95% range 12% to 30%), from 298 ms to 361 ms",
        "Held against: 298 ms, as expected from the base and the runs before it",
        "Floor: a worsening of 11% would be caught four times in five",
        "Noise: 3% (one standard deviation)",
        "Base: median 300 ms (3 samples in 1 run: 310 ms, 290 ms, 300 ms)",
        "Head: median 361 ms (30 samples in 2 runs: 350 ms to 372 ms)",
        "History: ▁▂▃ ▂ █ 3 earlier runs (290 ms to 310 ms), then base and head",
        "Plain tests: Difference of medians +63.5 ms (95% bootstrap interval +37 to +89 ms). "
        "Welch t = -5.634, df = 9.815, one-sided p = 0.000116 (below 0.05). "
        "These take every sample as independent, so the verdict doesn't rest on them.",
    ]


def test_what_is_not_known_is_left_out():
    text = explained(from_zero(), one_sided("link", "missing", error="out of memory"))
    assert "Change: 2 more allocations, from 0 allocs/op to 2 allocs/op" in text
    assert "link: failed" in text
    assert "Error: out of memory" in text
    assert "Floor:" not in text


def test_a_broad_pattern_gets_the_worst_and_a_count():
    text = explained(*(quiet(f"calm{number}") for number in range(40)), row())
    assert text.startswith("parse: regressed")
    assert "29 more matched" in text


def test_no_match_says_where_the_names_are():
    assert explain([], comparison(row())).startswith("No benchmark matches. The names are")
