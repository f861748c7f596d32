from dataclasses import astuple

import numpy as np
import pytest

from bot.model import Benchmark, Run, Sides
from bot.model.history import History
from bot.server.store import codec, history_codec

RUN = Run(
    (
        Benchmark("parse\n\ud800é", np.array([0.1, 0.3, 0.2]), processes=(2, 1)),
        Benchmark("parse", np.array([7.0]), "memory", "B", "higher", (), 0.5, 30, True, False),
    ),
    {"broken": "it raised"},
    ("a warning",),
    "Some CPU",
    "ab12" * 10,
)


def plain(run):
    benchmarks = [(each.name, each.samples.tolist(), *astuple(each)[2:]) for each in run.benchmarks]
    return benchmarks, run.failures, run.warnings, run.cpu, run.commit


def test_a_run_comes_back_whole():
    assert plain(codec.decode(codec.encode(RUN))) == plain(RUN)


def test_both_sides_come_back_whole():
    other = Run.from_samples({"parse": [1, 2]})
    sides = codec.decode(codec.encode(Sides([RUN, other], [other, RUN], "paired", (), True, ("note",), 0.05)))
    assert sides.layout_allowance == 0.05
    assert list(map(plain, [*sides.base, *sides.head])) == list(map(plain, [RUN, other, other, RUN]))
    assert (len(sides.base), sides.design, sides.sequential, sides.warnings) == (2, "paired", True, ("note",))


@pytest.mark.parametrize("processes", [(), (60_000, 40_000), (1,) * 100_000], ids=["one", "two", "each its own"])
def test_very_many_samples_are_thinned_and_keep_their_shape(processes):
    samples = np.random.default_rng(1).lognormal(size=100_000)
    (kept,) = codec.decode(codec.encode(Run((Benchmark("a", samples, processes=processes),)))).benchmarks
    assert len(kept.samples) == sum(kept.processes or [1000]) == 1000
    quartiles = [0.25, 0.5, 0.75]
    assert np.quantile(kept.samples, quartiles) == pytest.approx(np.quantile(samples, quartiles), rel=0.005)


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match="newer Benchwarden"):
        codec.decode(b"\x02" + codec.encode(RUN)[1:])


AWKWARD = ['x], "failures": ', 'y]}, "sizes": [', 'z], "work": [', '], "gates": [', "a, b\n"]


@pytest.mark.parametrize(
    "extra", [{}, {"work": 8.0}, {"failed": 0.5}, {"identity": ("a", "b"), "work": 2.0, "failed": 0.1}]
)
def test_a_history_has_the_same_runs_with_one_list_of_benchmarks(extra):
    def run(level):
        awkward = (Benchmark(name, np.array([level]), unit=name, **extra) for name in AWKWARD)
        return Run((*awkward, Benchmark("plain", np.array([7.0]))), dict.fromkeys(AWKWARD, AWKWARD[0]), cpu=AWKWARD[1])

    runs = [run(1.0), Run(()), Run.from_samples({"other": [1]}), run(2.0)]
    for encode in codec.encode, lambda run: history_codec.encode(History.of([run])):  # formats 1 and 2, and today's
        decoded = list(map(history_codec.Decoder().decode, map(encode, runs)))
        assert [plain(each[0]) for each in decoded] == list(map(plain, runs))
        assert decoded[0].benchmarks == decoded[-1].benchmarks  # the same objects, since these have no equality
