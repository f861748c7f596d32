from dataclasses import replace

import pytest

from bot.analysis import compare_suites
from bot.analysis.causes.attribute import attribute
from tests.profiles import profile, slower_sides

BASE = {"main;parse": 200, "main;parse;~sorted": 100, "main;parse;fold": 300, "main;render": 400}


def causes(base, head, slowdown=0.3):
    return attribute(base, head, slowdown).causes


def names(base, head, slowdown=0.3):
    return [cause.function.name for cause in causes(base, head, slowdown)]


def test_ranks_by_added_cost_not_by_size_or_growth():
    found = causes(profile(BASE), profile(BASE | {"main;parse;fold": 500, "main;render": 480, "main;tiny": 20}))
    assert [(each.function.name, round(each.share, 2)) for each in found] == [
        ("fold", 0.67),
        ("render", 0.27),
        ("tiny", 0.07),
    ]


def test_a_built_in_falls_to_its_nearest_caller_in_the_project():
    [cause] = causes(profile(BASE), profile(BASE | {"main;parse;~sorted;~compare": 300}))
    assert (cause.function.name, cause.through.name) == ("parse", "sorted")


def test_more_calls_are_told_from_slower_calls():
    base, head = profile(BASE, calls={"fold": 10}), BASE | {"main;parse;fold": 600}
    assert causes(base, profile(head, calls={"fold": 20}))[0].more_often
    assert not causes(base, profile(head, calls={"fold": 11}))[0].more_often
    assert causes(profile(BASE), profile(head))[0].calls is None


def test_a_changed_caller_answers_for_extra_calls_but_not_for_slower_ones():
    base, head = profile(BASE, calls={}), BASE | {"main;parse;fold": 600}
    [cause] = causes(base, profile(head, changed=["main", "parse"], calls={"fold": 2}))
    assert (cause.function.name, cause.through.name, cause.through_calls.head) == ("parse", "fold", 2)
    assert names(base, profile(head, changed=["parse"], calls={})) == ["fold"]


def test_a_renamed_or_split_off_function_is_not_blamed_for_its_old_cost():
    head = {"main;parse": 50, "main;parse;helper": 250, "main;parse;reduce": 300, "main;render": 500}
    assert names(profile(BASE), profile(head, changed=["parse", "helper", "reduce"])) == ["render"]


def test_functions_match_although_their_folder_differs():
    base = profile(BASE, file="/tmp/a1/base/lib.py")
    assert names(base, profile(BASE | {"main;render": 500}, file="/tmp/b2/head/lib.py")) == ["render"]


def test_recursion_counts_each_cost_once():
    def nested(leaf):
        return {"main;" + "value;array;" * depth + "value": 10 for depth in range(100)} | {"main;value;text": leaf}

    [cause] = causes(profile(nested(200)), profile(nested(500)))
    assert (cause.function.name, cause.share) == ("text", pytest.approx(1))


def test_the_garbage_collector_is_named_only_if_no_function_of_the_project_is():
    base = profile(BASE | {"~collect": 100})
    assert names(base, profile(BASE | {"~collect": 400, "main;render": 600})) == ["render"]
    assert names(base, profile(BASE | {"~collect": 400})) == ["collect"]


def test_a_function_that_is_nearly_everything_can_be_the_cause():
    base, head = profile({"main;fold": 9900, "main": 1}), profile({"main;fold": 12900, "main": 1})
    assert names(base, head) == ["fold"]
    uploaded = [replace(each, equal_work=False, sample=1) for each in (base, head)]
    assert names(*uploaded) == ["fold"]
    assert names(uploaded[0], uploaded[0]) == []


def test_a_longer_recording_of_the_same_code_blames_nothing():
    longer = {stack: 1.3 * cost for stack, cost in BASE.items()}
    base, head = (replace(profile(costs, seed=1, speeds=(1,)), equal_work=False) for costs in (BASE, longer))
    assert names(base, head) == []


def test_noise_is_seldom_blamed_and_a_regression_is_found_in_it():
    def found(head, seed):
        base = profile(BASE, seed=seed, speeds=(1, 1.5, 1, 1, 1.5, 1.5, 1, 1.5, 1))
        return names(base, profile(head, seed=seed + 1000, speeds=(1.5, 1, 1, 1.5, 1, 1.5, 1, 1, 1)), 0.15)

    assert sum(bool(found(BASE, seed)) for seed in range(100)) <= 2
    assert sum(found(BASE | {"main;parse;~sorted": 250}, seed)[:1] == ["parse"] for seed in range(20)) >= 19


def test_only_the_regressed_row_has_causes():
    sides = slower_sides(profile(BASE), profile(BASE | {"main;parse;fold": 600}, changed=["fold"]))
    slower, other = compare_suites({"": sides}).to_dict()["benchmarks"]
    where = {"function": "fold", "file": "lib.py", "line": 8, "share": 1, "changed": True}
    assert (slower["causes"], other["causes"]) == ([where | {"through": None, "calls": None}], None)
