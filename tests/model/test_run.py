import pytest

from bot import InputError, Run, compare


def test_levels_are_medians():
    run = Run.from_samples({"odd": [3, 1, 2], "even": [4, 1, 2, 3], "lone": [7]})
    assert run.levels == {("odd", "time"): 2, ("even", "time"): 2.5, ("lone", "time"): 7}


@pytest.mark.parametrize("samples", [[], [float("nan")], [1, float("inf")], ["slow"], None])
def test_unusable_samples_are_refused_by_name(samples):
    with pytest.raises(InputError, match="parse"):
        Run.from_samples({"parse": samples})


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"unit": "ops/s"}, "regressed"),
        ({"unit": "MB/s"}, "regressed"),
        ({"unit": "ms"}, "improved"),
        ({"unit": "ops/s", "better": "lower"}, "improved"),
        ({"better": "Lower"}, "improved"),
        ({"unit": "points", "better": " HIGHER"}, "regressed"),
    ],
)
def test_a_fall_is_judged_by_the_stated_direction_or_else_by_the_unit(options, verdict):
    base, head = (Run.from_samples({"a": [level]}, **options) for level in (100, 30))
    assert compare([base], [head]).verdict == verdict


@pytest.mark.parametrize("options", [{"better": "more"}, {"better": True}, {"unit": None}])
def test_an_unclear_direction_or_unit_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Run.from_samples({"a": [1]}, **options)


@pytest.mark.parametrize(
    ("unit", "metric", "name", "value"),
    [("ms", "time", "s", 0.002), ("KiB", "size", "B", 2048), ("ops/ms", "throughput", "ops/s", 2000)],
)
def test_samples_are_converted_as_a_files_are(unit, metric, name, value):
    [benchmark] = Run.from_samples({"a": [2]}, unit=unit).benchmarks
    assert (benchmark.metric, benchmark.unit, benchmark.median) == (metric, name, value)
