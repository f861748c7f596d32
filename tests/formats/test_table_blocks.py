"""Tables are read a block of rows at a time. Where the blocks end changes nothing."""

import pytest

from bot.formats import limits, load, load_sides
from bot.formats.table import records
from bot.model import InputError


@pytest.fixture(autouse=True, params=[1, 20, 10_000])
def block_size(request, monkeypatch):
    monkeypatch.setattr(records, "_BLOCK_CHARACTERS", request.param)


def test_processes_are_gathered_in_the_order_of_their_first_rows(save):
    rows = "a,1,x\nb,9,x\na,2,\na,3,y\n\na,skipped,y\na,4000 ms,x\na,5,\na,6,y\n"
    benchmark = load(save(f"test_name,elapsed,process\n{rows}")).by_key["a", "time"]
    assert (benchmark.samples.tolist(), benchmark.processes) == ([1, 4, 2, 3, 6, 5], (2, 1, 2, 1))


def test_the_last_row_can_decide_the_decimal_mark_of_the_first(save):
    run = load(save("test_name\telapsed\n" + "a\t1.500\n" * 9 + "a\t0,125\n"))
    assert run.benchmarks[0].samples.tolist() == [1500] * 9 + [0.125]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('"a\r\nb",1,1\n\na,x,1\n,1,1\n', "line 5 has 'x'"),
        ("a,1,1\n,1,1\na,x,1\n", "line 3 has nothing under"),
        ("a,x,1\na,1\n", "line 2 has 'x'"),
        ('a,1\n"a"b,1,1\n', "line 2 has 2 cells"),
        ('"a\nb",1,1\n"a"b,1,1\n', "line 4 can't be read"),
        ("a,1,1\na,1,2\n,1,3\na,1,4\n", "line 4 has nothing under"),
        ("a,1,1\na,1,2\na,1,3\na,1,4\n,1,5\n", "more than 3 results"),
    ],
)
def test_the_first_fault_is_the_one_reported(save, monkeypatch, rows, message):
    monkeypatch.setattr(limits, "RESULTS", 3)
    with pytest.raises(InputError, match=message):
        load(save(f"test_name,elapsed,job\n{rows}"))


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ("Total,7", False),
        ("Grand total:,7.001", False),
        ("a total,3", False),
        ("total,9", True),
        ("sum,3", True),
        ("total,3\ntotal,4", True),
    ],
)
def test_a_totals_row_is_no_benchmark_but_a_benchmark_may_be_called_so(save, last, kept):
    run = load(save(f"test_name,elapsed\na,1\na,2\nb,4\n{last}\n"))
    assert len(run.benchmarks) == 2 + kept
    assert any("on line 5 is the sum of other rows" in each for each in run.warnings) != kept


def test_totals_of_each_branch_and_of_all(save):
    rows = "test_name,elapsed,branch\na,1,main\nb,2,main\nTotal,3,main\na,2,fix\nb,2,fix\nTotal,4,fix\n"
    sides = load_sides(save(f"{rows}Total,7,\n"))
    assert [[each.name for each in side[0].benchmarks] for side in (sides.base, sides.head)] == [["a", "b"]] * 2
    with pytest.raises(InputError, match="line 8 has nothing under 'branch'"):
        load_sides(save(f"{rows}Total,99,\n"))
