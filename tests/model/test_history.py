import numpy as np
import pytest

from bot import Run, compare, track
from bot.model.history import History, one_spelling
from tests.simulation import as_runs

EPYC = "AMD EPYC 7763 64-Core Processor", "AMD EPYC 7763", "amd epyc 7763  2.45GHz "
XEON = "Intel(R) Xeon(R) Platinum 8370C CPU @ 2.80GHz", "Intel Xeon Platinum 8370C CPU 2.80GHz"
UNNUMBERED = "Intel(R) Xeon(R) CPU @ 2.20GHz", "Intel(R) Xeon(R) CPU @ 2.80GHz"


def test_a_cpu_model_gets_its_latest_spelling():
    assert one_spelling([*EPYC, None, *XEON]) == [EPYC[-1]] * 3 + [None] + [XEON[-1]] * 2
    others = [*UNNUMBERED, "AMD EPYC 7763", "AMD EPYC 9V74 80-Core Processor", "Apple M1", "Apple M1 Pro"]
    assert one_spelling(others) == others


def test_a_new_spelling_of_the_cpu_model_hides_no_step():
    levels = np.random.default_rng(0).lognormal(0, 0.01, (24, 2))
    levels[20:] *= 1.5
    runs = [Run(run.benchmarks, cpu=XEON[at >= 20]) for at, run in enumerate(as_runs(levels))]
    assert [alert.first for alert in track(runs)] == [20, 20]
    found = compare([runs[19]], [runs[20]], design="separate", history=runs[:19])
    assert (found.verdict, found.cpu_models, found.warnings) == ("regressed", "same", ())


def test_the_jobs_of_a_commit_count_once_by_their_median():
    jobs = [("a", {"x": [1]}), ("b", {"x": [2], "y": [5]}), ("b", {"x": [9]}), ("b", {"x": [3, 3]})]
    history = History.of([Run(Run.from_samples(levels).benchmarks, commit=commit) for commit, levels in jobs])
    assert [(run.commit, run.levels) for run in history.by_commit()] == [
        ("a", {("x", "time"): 1}),
        ("b", {("x", "time"): pytest.approx(3), ("y", "time"): 5}),
    ]
