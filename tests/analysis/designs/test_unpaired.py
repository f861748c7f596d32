"""One process a side, on a machine that other work may slow down."""

import numpy as np
import pytest

from bot import Run, compare


def process(rng, benchmarks=4, noise=0.01):
    return rng.lognormal(0, noise, (benchmarks, 20))


def on_a_busy_machine(rng, benchmarks):
    """The machine flips between two speeds, and keeps one for about as long as a benchmark takes."""
    is_slow = (rng.integers(2) + np.cumsum(rng.random(benchmarks * 20) < 1 / 20)) % 2
    return process(rng, benchmarks) * 1.6 ** is_slow.reshape(benchmarks, 20)


def verdicts(base, head, **options):
    base, head = (Run.from_samples({f"b{j}": row for j, row in enumerate(side)}, **options) for side in (base, head))
    return [row.verdict for row in compare([base], [head]).rows]


@pytest.mark.parametrize("benchmarks", [3, 4, 8])
def test_a_busy_machine_keeps_the_budget_in_a_small_suite(benchmarks):
    rng = np.random.default_rng(0)
    pairs = [[on_a_busy_machine(rng, benchmarks) for _ in range(2)] for _ in range(100)]
    assert sum("regressed" in verdicts(*pair) for pair in pairs) <= 5


@pytest.mark.parametrize(("factor", "verdict"), [(1.5, "suspect"), (2, "regressed")])
@pytest.mark.parametrize(("unit", "power"), [("s", 1), ("ops/s", -1)])
def test_a_burst_in_one_benchmark_casts_doubt_on_the_others_up_to_a_doubling(factor, verdict, unit, power):
    rng = np.random.default_rng(0)
    base, head = process(rng), process(rng)
    head[0] *= factor
    assert verdicts(base**power, head**power, unit=unit)[0] == "regressed"
    base[1, -4:] *= 1.5
    assert verdicts(base**power, head**power, unit=unit)[0] == verdict


def test_samples_that_scatter_alike_on_both_sides_are_no_burst():
    rng = np.random.default_rng(0)
    assert set(verdicts(process(rng, noise=0.08), 1.5 * process(rng, noise=0.08))) == {"regressed"}


def test_a_cold_first_sample_is_no_burst():
    rng = np.random.default_rng(0)
    base, head = process(rng), process(rng)
    base[:, 0] *= 5
    assert set(verdicts(base, 1.2 * head)) == {"regressed"}
