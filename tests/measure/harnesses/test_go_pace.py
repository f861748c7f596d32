import pytest

from bot.measure.harnesses.go.turns import Attempt, find_pace


@pytest.mark.parametrize(
    ("each", "timed_set_up", "untimed_set_up", "allocated", "seconds"),
    [
        pytest.param(1e-9, 0, 0, 0, 0.0006, id="quick"),
        pytest.param(2, 0, 0, 0, 2, id="slow"),
        pytest.param(1e-6, 0.004, 0, 0, 0.2, id="set-up in its time"),
        pytest.param(1e-6, 0, 0.05, 0, 0.025, id="set-up before ResetTimer"),
        pytest.param(1e-6, 0, 0, 2000, 0.004, id="allocates"),
        pytest.param(1e-6, 0, 0, 8, 0.005, id="allocates little"),
    ],
)
def test_a_turn_is_as_short_as_the_benchmark_allows(each, timed_set_up, untimed_set_up, allocated, seconds):
    def attempt(iterations):
        timed = timed_set_up + iterations * each
        return Attempt(timed, timed + untimed_set_up, allocated)

    assert find_pace(attempt).calls * each == pytest.approx(seconds, rel=0.01)


def test_a_cold_start_that_only_the_listing_met_is_outweighed_too():
    def attempt(iterations):
        return Attempt(iterations * 1e-4, iterations * 1e-4, 0)

    assert [find_pace(attempt, closely=False, listed=listed).calls for listed in (3e-4, 3.1e-3)] == pytest.approx(
        [6, 100], abs=1
    )


def test_a_benchmark_that_ignores_its_iterations_gets_one():
    assert find_pace(lambda _: Attempt(0.01, 0.02, 0)).calls == 1


@pytest.mark.parametrize(("paused", "call"), [(0, 1e-6), (5e-5, 5.1e-5)])
def test_a_slow_set_up_that_varies_is_not_taken_for_work_in_each_iteration(paused, call):
    def attempt(iterations):
        set_up = 0.05 if iterations == 1 else 0.13  # Go runs it once more for a trial iteration
        return Attempt(iterations * 1e-6, iterations * (1e-6 + paused) + set_up, 0)

    assert find_pace(attempt).call == pytest.approx(call, rel=0.8)
