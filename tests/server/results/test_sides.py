"""Which earlier runs become the base and the history, where each commit measured only some benchmarks."""

from bot.model import Run
from bot.server.results.load import StoredSides
from bot.server.results.sides import sides_of
from bot.server.store import codec


def suite(levels):
    return {"bench/bench": [codec.encode(Run.from_samples({name: [level] for name, level in levels.items()}))]}


def compared(head, *newest_first):
    """The levels of the base and of the history, and the note."""
    past = {f"commit{distance}": suite(levels) for distance, levels in enumerate(newest_first)}
    distances = {commit: distance for distance, commit in enumerate(past)}
    (found,) = sides_of(StoredSides(suite(head), "main", past=past, distances=distances)).values()
    base, history = (
        [{name: level for (name, _), level in run.levels.items()} for run in runs]
        for runs in (found.sides.base, found.sides.history)
    )
    return base, history, found.note


def test_each_benchmark_comes_from_its_own_nearest_run_and_counts_once():
    base, history, note = compared({"a": 9, "b": 9, "c": 9}, {"a": 1}, {"a": 2, "b": 3}, {"c": 4}, {"b": 5, "c": 6})
    assert base == [{"a": 1, "b": 3, "c": 4}]
    assert history == [{"b": 5, "c": 6}, {"a": 2}]
    assert "`b` and `c`" in note
    assert "`commit2`" in note


def test_runs_of_another_part_of_the_project_are_no_base():
    base, history, _ = compared({"b": 9}, {"a": 1}, {"b": 2}, {"b": 3})
    assert (base, history) == ([{"b": 2}], [{"b": 3}])


def test_a_benchmark_that_no_run_has_is_new():
    assert compared({"a": 9, "new": 9}, {"a": 1}, {"a": 2}) == ([{"a": 1}], [{"a": 2}], "")
    assert compared({"new": 9}, {"a": 1}, {"a": 2}) == ([{"a": 1}], [{"a": 2}], "")


def test_a_benchmark_that_was_removed_earlier_is_not_missing_now():
    base, _, _ = compared({"a": 9, "b": 9}, {"a": 1}, {"b": 2, "removed": 3})
    assert base == [{"a": 1, "b": 2}]
