import pytest

from bot.measure.profilers.call_graph import CallGraph
from bot.model.profile import Function


def stacks(own, calls):
    graph = CallGraph()
    graph.own_cost.update({Function(name): cost for name, cost in own.items()})
    for (caller, callee), spent in calls.items():
        graph.callees[Function(caller)][Function(callee)] = spent
    return {";".join(each.name for each in stack): cost for stack, cost in graph.stacks().items()}


def test_a_callee_is_shared_by_what_each_caller_spent_in_it():
    calls = {("main", "a"): 30, ("main", "b"): 10, ("a", "sort"): 30, ("b", "sort"): 10, ("sort", "compare"): 20}
    assert stacks({"sort": 20, "compare": 20}, calls) == {
        "main;a;sort": 15,
        "main;a;sort;compare": 15,
        "main;b;sort": 5,
        "main;b;sort;compare": 5,
    }


def test_recursion_neither_loses_nor_doubles_a_cost():
    calls = {("main", "value"): 12, ("value", "array"): 9, ("array", "value"): 8, ("value", "value"): 3}
    assert stacks({"value": 7, "array": 5}, calls) == {"main;value": 7, "main;value;array": 5}


def test_a_graph_with_a_billion_paths_gives_few_stacks():
    calls = {(f"{a}{level}", f"{b}{level + 1}"): 1 for level in range(30) for a in "ab" for b in "ab"}
    found = stacks({"a30": 1000}, calls)
    assert len(found) <= 2000
    assert sum(found.values()) == pytest.approx(1000)
