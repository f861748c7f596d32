import numpy as np
import pytest

from bot import Policy, Rule
from bot.history.trend import timeline_of
from bot.history.two_commits import runs_between, summed
from tests.simulation import Setup, tracked


def compared(factors, older, newer, *, lost=(), policy=None, backwards=False):
    """The rows of a benchmark with these levels, one for each commit, and of one that never changes."""
    levels = np.column_stack([factors, np.ones(len(factors))])
    pushes = [(commit - 1, commit) for commit in range(1, len(factors)) if commit not in lost]
    found = tracked(np.random.default_rng(0), levels, Setup(noise=0.015), pushes)
    timeline = timeline_of(found, found.history.commits[::-1])
    runs = runs_between(timeline, str(older), str(newer))
    return list(summed(timeline, str(older), runs, policy or Policy(), backwards=backwards))


@pytest.mark.parametrize(("older", "newer", "change"), [(0, 1, 0.08), (0, 3, 0.2), (2, 3, 1.2 / 1.08 - 1)])
def test_the_changes_in_between_add_up(older, newer, change):
    changed, steady = compared([1, 1.08, 1.08, 1.2, 5], older, newer)
    assert (changed.verdict, steady.verdict) == ("regressed", "unchanged")
    assert changed.change.estimate == pytest.approx(change, abs=0.02)


def test_looking_backwards_turns_the_change_around():
    changed, _ = compared([1, 1, 1.25], 0, 2, backwards=True)
    assert (changed.verdict, changed.change.estimate) == ("improved", pytest.approx(-0.2, abs=0.02))


def test_the_errors_of_many_pushes_hide_no_proven_step():
    changed, steady = compared([1] * 30 + [1.08] * 31, 0, 60)
    assert (changed.verdict, steady.looks_worse) == ("regressed", False)


def test_what_has_a_gap_is_never_called_unchanged():
    changed, steady = compared([1, 1.2, 1.2, 1.2], 0, 3, lost=[2])
    assert (changed.verdict, steady.verdict, steady.why.unmeasured) == ("regressed", "inconclusive", True)


def test_a_limit_is_broken_only_by_a_proven_change():
    changed, steady = compared([1, 1, 2], 0, 2, policy=Policy(rules=(Rule("b0", max=1.5), Rule("b1", max=0.5))))
    assert (changed.limit.state, steady.limit.state, steady.verdict) == ("broken", "inherited", "unchanged")
