"""A table's rows, however they are quoted, numbered and ordered."""

import pytest

from bot.formats import limits, load, load_sides
from bot.model import InputError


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


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ('1,"a"\r\n2,"b c"\r\n', ["a", "b c"]),
        ('"1"," a "\n"2","b"\n', ["a", "b"]),
        ('1,"a"\n2,b\n', ["a", "b"]),
        ('1, "a"\n2, "b"\n', ["a", "b"]),
        ('1,"a""x"\n2,"b"\n', ['a"x', "b"]),
        ('1,a"x"\n2,"b"\n', ['a"x"', "b"]),
        ('1,"a,x"\n2,"b"\n', ["a,x", "b"]),
        ('1,"a\n3,x"\n2,"b"\n', ["a\n3,x", "b"]),
        ("1,a\r2,b\r\n", ["a", "b"]),
        ("1,a\r\n\r\n2,b", ["a", "b"]),
    ],
)
def test_quotes_and_line_ends_are_read_as_csv_has_them(save, rows, names):
    run = load(save(f"elapsed,test_name\n{rows}"))
    assert [(each.name, each.samples.tolist()) for each in run.benchmarks] == [(names[0], [1]), (names[1], [2])]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1\na\n2,a,3\n", "line 3 has 1 cells"),  # as many cells as three sound rows
        ("a,1\na\rb,2\n", "line 3 has 1 cells"),
        ('"a",1\n"b"x,2\n', "line 3 can't be read"),
        ('"a",1\r\n' * 9 + '"",2\r\n', "line 11 has nothing under"),
        ("a,1\n" * 9 + '"a\nb",2\n' + "a,1\n" * 9 + "a,2x\n", "line 22 has '2x'"),
    ],
)
def test_a_fault_among_regular_rows_has_its_line(save, rows, message):
    with pytest.raises(InputError, match=message):
        load(save(f"test_name,elapsed\n{rows}"))


def test_each_cell_keeps_its_own_unit(save):
    run = load(save("test_name;elapsed\na;1,5 ms\nb;20s\nc;3\nd;12,25 µs\n"))
    assert [each.samples[0] for each in run.benchmarks] == pytest.approx([0.0015, 20, 3, 12.25e-6])


@pytest.mark.parametrize("last", ["2,5", "2,5 ms", "'2,5"])
def test_a_second_decimal_mark_is_found_however_its_cell_is_written(save, last):
    with pytest.raises(InputError, match=r"line 2 has 1\.5 but line 11 has 2,5\."):
        load(save("test_name;elapsed\n" + "a;1.5\n" * 9 + f"a;{last}\n"))


def test_more_benchmarks_than_a_byte_can_number_keep_their_rows(save):
    rows = "".join(f"t{number},{number + extra}\n" for extra in (1, 2) for number in range(300))
    run = load(save(f"test_name,elapsed\n{rows}"))
    assert [each.samples.tolist() for each in run.benchmarks] == [[number + 1, number + 2] for number in range(300)]


def test_spaces_after_the_separator_change_nothing(save):
    run = load(save("test_name, elapsed\na, 1 ms\n\na, 2 ms\na, skipped\na, 3 ms\n"))
    assert run.benchmarks[0].samples.tolist() == pytest.approx([0.001, 0.002, 0.003])
