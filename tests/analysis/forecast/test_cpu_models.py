"""Histories that mix CPU models, for a pull request and on the default branch."""

from dataclasses import replace

import numpy as np
import pytest

from bot import Run, compare, track
from bot.model import Benchmark
from tests.simulation import as_runs

# Each letter is a model, with its own ratio for each of three benchmarks. "-" is a run that records none.
RATIOS = {"A": [1, 1, 1], "B": [1.4, 0.8, 1.1], "C": [2, 1.5, 3], "-": [1.4, 0.8, 1.1]}
MIXED = "AABAAABBAABAAABAABAAABBAAABAAB"


def measured(models):
    noise = np.random.default_rng(0).normal(0, 0.005, (len(models), 3))
    return np.array([RATIOS[model] for model in models]) * np.exp(noise)


def runs_of(models, levels):
    return [replace(run, cpu=model.strip("-") or None) for run, model in zip(as_runs(levels), models, strict=True)]


def judge(models, levels, heads=1):
    runs = runs_of(models, levels)
    return compare([runs[-heads - 1]], runs[-heads:], design="separate", history=runs[: -heads - 1])


def verdicts(comparison):
    return [row.verdict for row in comparison.rows]


def alerts(models, levels):
    return [(alert.name, alert.first) for alert in track(runs_of(models, levels))]


@pytest.mark.parametrize("last", ["AA", "AB", "BA", "BB"])
def test_each_model_has_its_own_level(last):
    levels = measured(MIXED + last)
    levels[-1, 0] *= 1.1
    found = judge(MIXED + last, levels)
    assert verdicts(found) == ["regressed", "unchanged", "unchanged"]
    assert found.rows[0].reference == pytest.approx(RATIOS[last[-1]][0], rel=0.02)
    assert (found.cpu_models, found.warnings) == ("same", ())


@pytest.mark.parametrize("history", [MIXED, "A" * 20 + "BBB"])
@pytest.mark.parametrize("age", [1, 3, 11, 12])
@pytest.mark.parametrize("factor", [1.3, 0.7])
def test_a_step_since_the_last_run_on_heads_model_is_not_the_authors(history, age, factor):
    models = history + "A" * 12 + "B"
    levels = measured(models)
    levels[-1 - age :, 0] *= factor
    assert judge(models, levels).rows[0].verdict in ("unchanged", "inconclusive")
    levels[-1, 0] *= 2
    assert judge(models, levels).rows[0].verdict == "regressed"


def test_a_step_that_only_one_model_took_is_not_the_authors():
    models = MIXED + "AAABAAAB"
    levels = measured(models)
    levels[[-5, -1], 0] *= 1.3
    assert judge(models, levels).rows[0].verdict == "inconclusive"


@pytest.mark.parametrize("history", ["A", "AAA", "A" * 30, MIXED, MIXED + "CA", MIXED + "CCA"])
def test_a_model_that_is_hardly_known_convicts_nobody(history):
    found = judge(history + "C", measured(history + "C"))
    assert found.verdict == "suspect"
    assert found.cpu_models == "different"
    assert "CPU model" in found.warnings[0]


def test_a_new_model_clears_nobody_and_excuses_only_so_much():
    models = "A" * 30 + "C"
    levels = measured("A" * 31)
    levels[-1, 0] *= 10
    assert verdicts(judge(models, levels)) == ["regressed", "inconclusive", "inconclusive"]


def test_a_second_job_on_a_known_model_settles_it():
    levels = measured(MIXED + "CA")
    levels[-2:, 0] *= 1.2
    assert verdicts(judge(MIXED + "CA", levels, heads=2)) == ["regressed", "unchanged", "unchanged"]


def test_a_benchmark_that_never_ran_on_heads_model_is_not_convicted():
    models = MIXED + "A" * 10 + "B"
    *history, base, head = runs_of(models, measured(models))
    history[: len(MIXED)] = [replace(run, benchmarks=run.benchmarks[1:]) for run in history[: len(MIXED)]]
    found = compare([base], [head], design="separate", history=history)
    assert verdicts(found) == ["suspect", "unchanged", "unchanged"]


def test_models_are_left_aside_unless_both_sides_record_them():
    unrecorded = judge(MIXED + "A-", measured(MIXED + "A-"))
    assert unrecorded.verdict != "regressed"
    assert unrecorded.cpu_models == "unrecorded"
    levels = measured("-" * 30 + "B")
    levels[-1, 0] *= 1.2
    assert judge("-" * 30 + "B", levels).verdict == "regressed"


@pytest.mark.parametrize("models", [MIXED + "B" * 20, MIXED + "C" * 20, "-" * 30 + "C" * 20, MIXED + "CACCA" * 4])
def test_a_change_of_fleet_is_no_alert_but_a_step_after_it_is(models):
    levels = measured(models)
    assert alerts(models, levels) == []
    levels[45:, 1] *= 1.2
    assert alerts(models, levels) == [("b1", 45)]


def test_a_step_is_found_across_models():
    levels = measured(MIXED * 2)
    levels[40:, 0] *= 1.1
    assert alerts(MIXED * 2, levels) == [("b0", 40)]


@pytest.mark.parametrize(("metric", "found"), [("instructions", 0), ("allocations", 1)])
def test_only_counts_of_cpu_events_may_change_with_the_model(metric, found):
    def run(value, cpu):
        return Run((Benchmark("a", np.array([value]), metric, "", exact=True),), cpu=cpu)

    assert len(track([run(1000.0, "A")] * 15 + [run(1200.0, "C")] * 10)) == found


def test_later_runs_change_no_alert():
    rng = np.random.default_rng(0)
    models = "".join(rng.choice(list("AAABBC"), 80))
    levels = measured(models) * np.cumprod(np.where(rng.random((80, 3)) < 0.04, 1.3, 1), axis=0)
    every = track(runs_of(models, levels))
    assert len(every) > 3
    for length in range(10, 80, 9):
        early = [(alert.name, alert.first) for alert in every if alert.confirmed < length]
        assert alerts(models[:length], levels[:length]) == early
