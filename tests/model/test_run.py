import pytest

from bot.model import InputError, Run


def test_levels_are_medians():
    run = Run.from_samples({"odd": [3, 1, 2], "even": [4, 1, 2, 3], "lone": [7]})
    assert run.levels == {("odd", "time"): 2, ("even", "time"): 2.5, ("lone", "time"): 7}


@pytest.mark.parametrize("samples", [[], [float("nan")], [1, float("inf")], ["slow"], None])
def test_unusable_samples_are_refused_by_name(samples):
    with pytest.raises(InputError, match="parse"):
        Run.from_samples({"parse": samples})
