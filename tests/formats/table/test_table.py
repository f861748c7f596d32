import csv
import io

import pytest

from bot.formats import load, load_history, load_sides
from bot.model import InputError
from bot.report import csv_export as export

CLEAN = "test_name,elapsed,branch\nparse,1.5,main\nparse,1200,main\nparse,2.25,fix\n"
PSQL = """\
 test_name | elapsed | branch
-----------+---------+--------
 parse     |     1.5 | main
 parse     |    1200 | main
 parse     |    2.25 | fix
(3 rows)
"""


def samples(runs):
    return [value for run in runs for value in run.by_key["parse", "time"].samples]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("main", "origin/Master"),
        CLEAN.replace("1200", '"1,200.00"'),
        CLEAN.replace("1200", "1.2E+03"),
        CLEAN.replace("1.5", "1500 ms").replace("1200", "00:20:00"),
        "".join(f"2026-01-31T09:30:00.1234567Z {line}\n" for line in CLEAN.splitlines()),
        "Timings, January\n\n" + CLEAN.replace("\n", "\n,,\n"),
        "sep=;\nTest Name;Elapsed;Branch\nparse;1,5;main\nparse;1.200;main\nparse;2,25;fix\n",
        "test;duration;branch\nparse;1,500;main\nparse;1\u00a0200;main\nparse;2,250;fix\n",
        "BRANCH,note,Time (ms),Benchmark\nmain,,1500,parse\nmain,x,1200000,parse\nfix,,2250,parse\n",
        "testName,elapsedMs,branch\nparse,1500,main\nparse,1200000,main\nparse,2250,fix\n",
        CLEAN.replace("parse,2.25", "test_name,elapsed,branch\nparse,2.25"),
        PSQL,
        f"shop=# SELECT id, test_name, elapsed, branch FROM runs;\n{PSQL}\nTime: 0.412 ms\n",
        PSQL.replace("|", "│").replace("-", "─").replace("+", "┼"),
        CLEAN.replace("elapsed", '"Elapsed\n(s)"'),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("branch", 'branch,"note'),
        pytest.param('a,"b\n' + ("x" * 19_000 + "\n") * 9 + CLEAN, id="long lines after a stray quote"),
        "test,runtime,time_ms,ref\nparse,3.11,1500,main\nparse,3.11,1200000,main\nparse,3.11,2250,fix\n",
        "Time,Test,Result (s),Ref\n09:30:00,parse,1.5,main\n09:31:00,parse,1200,main\n09:32:00,parse,2.25,fix\n",
        "name,time,time_unit,branch\nparse,1500,ms,main\nparse,20,min,main\nparse,2.25,s,fix\n",
        "|test_name|elapsed|branch|\n|---|--:|---|\n|parse|1.5|main|\n|parse|1200|main|\n|parse|2.25|fix|\n",
    ],
)
def test_a_table_however_it_was_saved(save, content):
    sides = load_sides(save(content))
    assert (samples(sides.base), samples(sides.head)) == (pytest.approx([1.5, 1200]), pytest.approx([2.25]))
    assert (sides.design, sides.base[0].benchmarks[0].processes) == ("same-machine", (1, 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('test_name,elapsed\nparse,"1,234"\n', "1,234 on line 2 could have decimals or a thousands separator"),
        ("test_name;elapsed\nparse;980\nparse;1.020\n", "1.020 on line 3"),
        ("test_name;elapsed\nparse;1,5\nparse;1.5\n", "one decimal mark"),
        ("test_name,elapsed\nparse,1,5\n", "line 2 has 3 cells"),
        ("test_name,elapsed\nparse,about 5\n", "line 2 has 'about 5'"),
        ('test_name,elapsed,note\nparse,1,"open\nparse,2,\n', "line 2 .* quotes"),
        ("test_name,elapsed,elapsed\nparse,1,2\n", "two columns"),
        ("name,name (short),elapsed\nparse,p,1\n", "two columns"),
        ("test_name\telapsed\nparse\t980\nparse\t1.210\n", "1.210 on line 3 could have"),
        ("test_name;elapsed\nparse;980\nparse;1,210\n", "1,210 on line 3 could have"),
        ("test_name,elapsed,note\nparse,980,\nparse,1,210,\n", "line 3 has a second number"),
        ("test_name,time,,\nparse,1,2,3\n", "line 2 has a second number"),
        ("test_name,time,time.1\nparse,1,2\n", "under 'time' or 'time.1'"),
        ("test,duration_s,latency_ms\nparse,30,100\n", "under 'duration_s' or 'latency_ms'"),
        ("test,time,score\nparse,09:30:00,100\n", "a moment, not a duration"),
        ("test,time,score\nparse,1760000000,100\n", "a moment, not a duration"),
        ("test,Time µs\nparse,1\n".encode("cp1252"), "UTF-8"),
        ("test_name,before,after\nparse,1,2\n", "no `elapsed` column"),
        ("test_name,elapsed\n", "no rows"),
        ("test_name,elapsed\ncafé,1\n".encode("cp1252"), "UTF-8"),
        (CLEAN + "parse,3", "cut off"),
        (CLEAN + "Total,3,\n", "line 5 has nothing under 'branch'"),
        (CLEAN + "parse,3,other\n", "--head-branch"),
        (CLEAN.replace("main", "old"), "--base-branch"),
        (CLEAN.replace("fix", "master"), "--base-branch"),
    ],
)
def test_what_is_unclear_is_named(save, content, message):
    with pytest.raises(InputError, match=message):
        load_sides(save(content))


def test_branches_can_be_named(save):
    path = save(CLEAN + "parse,3,other\n")
    sides = load_sides(path, base="other", head="fix")
    assert (samples(sides.base), samples(sides.head)) == ([3], [2.25])
    with pytest.raises(InputError, match="no 'typo' among its branches"):
        load_sides(path, head="typo")


def test_a_missing_value_is_not_zero(save):
    run = load(save("test_name,elapsed\nparse,2\nparse,\nbroken,#N/A\n"))
    assert (samples([run]), list(run.failures)) == ([2], ["broken"])


def test_a_table_for_each_branch(folder):
    header = "test_name,elapsed,branch\n"
    sides = load_sides(folder({"a.csv": f"{header}parse,2,fix\n", "b.csv": f"{header}parse,1,main\n"}))
    assert (samples(sides.base), samples(sides.head)) == ([1], [2])


def exported(*jobs):
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(export.COLUMNS)
    for number, (run, branch, commit, day, suite) in enumerate(jobs):
        details = {"commit": commit * 40, "time": f"2026-01-{day:02}T09:00:00Z", "job": str(number)}
        writer.writerows(export.rows(run, branch=branch, suite=suite, verdicts={}, **details))
    return text.getvalue()


@pytest.mark.parametrize("file", ["go.txt", "jmh.json", "action-custom.json", "catch2.xml", "lighthouse.json"])
def test_an_export_reads_back(results, save, file):
    def facts(run):
        return [(each.key, each.unit, each.better, each.processes, each.samples.tolist()) for each in run.benchmarks]

    run = load(results / file)
    assert facts(load(save(exported((run, "main", "a", 1, "bench"))))) == facts(run)


@pytest.mark.parametrize("name", ["=SUM(A1)", "-O2", "'quoted'", '# a, "b";\nc'])
def test_an_awkward_name_reads_back(save, name):
    run = load(save([{"name": name, "unit": "s", "value": 1}]))
    assert load(save(exported((run, "main", "a", 1, "bench")))).benchmarks[0].name == name


def test_an_export_of_many_jobs_has_a_history(save):
    def run(value):
        return load(save([{"name": "parse", "unit": "s", "value": value}]))

    jobs = [(3, "main", "c", 3), (4, "main", "c", 4), (2, "main", "b", 2), (1, "main", "a", 1), (9, "pull/7", "d", 5)]
    content = exported(*((run(value), *details, "bench") for value, *details in jobs))
    sides = load_sides(save(content))
    assert (samples(sides.history), samples(sides.base), samples(sides.head)) == ([1, 2], [3, 4], [9])
    assert (sides.design, sides.head[0].commit) == ("separate", "d" * 40)
    assert samples(load_history([save(content)])) == [1, 2, 3, 4]
    with pytest.raises(InputError, match="put the commits in order"):
        load_sides(save(content.replace("2026-01-02T09:00:00Z", "01/02/2026")))


def test_suites_stay_apart(save):
    content = "suite,test_name,elapsed\nlinux,parse,1\nmacos,parse,2\n"
    assert load(save(content)).levels == {("linux: parse", "time"): 1, ("macos: parse", "time"): 2}


def test_a_case_is_part_of_the_name_and_another_such_column_is_pointed_out(save):
    rows = "sort,10,1\nsort,10,1\nsort,1000,90\nsort,1000,90\n"
    run = load(save(f"benchmark,test_case,elapsed\n{rows}"))
    assert (run.levels, run.warnings) == ({("sort/10", "time"): 1, ("sort/1000", "time"): 90}, ())
    assert "differ widely by 'size'" in load(save(f"benchmark,size,elapsed\n{rows}")).warnings[0]
    assert not load(save(f"benchmark,host,elapsed\n{rows.replace('90', '1.2')}")).warnings


def test_commits_are_ordered_by_their_time_or_else_with_a_warning(save):
    rows = "parse,3,fix,c,2026-01-05\nparse,2,fix,b,2026-01-04\nparse,1,main,a,2026-01-03\n"
    content = f"test,elapsed,ref,sha,created_at\n{rows}"
    assert samples(load_sides(save(content)).head) == [3]
    [head] = load_sides(save(content.replace("created_at", "note"))).head
    assert samples([head]) == [2]
    assert "listed oldest first" in head.warnings[0]


@pytest.mark.parametrize("content", ["name,time\nb,100\nb,crashed\n", "test_name,before\nb,100\n"])
def test_a_table_that_is_passed_over_in_a_folder_is_named(folder, content):
    assert "'b.csv' was passed over" in load(folder({"a.json": [1], "b.csv": content})).warnings[0]


@pytest.mark.parametrize(("unit", "better"), [("errors/s", "lower"), ("page faults/s", "lower"), ("req/s", "higher")])
def test_a_rate_of_mishaps_is_better_lower(save, unit, better):
    assert load(save(f"test,value,unit\nload,5,{unit}\n")).benchmarks[0].better == better


@pytest.mark.parametrize("other", ["Café", "café.", "cafe\u0301"])
def test_names_that_are_nearly_the_same_are_pointed_out(save, other):
    assert "taken as two benchmarks" in load(save(f"test,elapsed\ncafé,1\n{other},1\n")).warnings[0]


def test_a_time_orders_the_commits_of_one_date(save):
    rows = [("3,fix,c", 12), ("2,fix,b", 11), ("1,main,a", 10)]
    content = "".join(f"parse,{cells},2026-01-05,2026-01-05T{hour}:00:00\n" for cells, hour in rows)
    assert samples(load_sides(save(f"test,elapsed,ref,sha,date,time\n{content}")).head) == [3]


def test_a_tools_csv_may_have_been_edited(results, save):
    assert load(save("timeStamp;elapsed;label;success\n1;1.425;cart;true\n")).levels == {("cart", "time"): 1.425}
    google = results / "google-benchmark.csv"
    remarked = google.read_text().replace('"rows"', '"rows",Remarks').replace(",1500", ",1500,checked").rstrip()
    assert load(save(remarked)).levels == load(google).levels
    with pytest.raises(InputError, match="order of the columns"):
        load(save("Mean,Job,Method\n1 ns,Short,Total\n"))


def test_a_row_of_dashes_in_a_tools_csv_is_no_benchmark(save):
    run = load(save("timeStamp,elapsed,label,responseCode,success\n,-,,-,\n1,120,cart,200,true\n"))
    assert (list(run.by_key), run.failures) == ([("cart", "time")], {})


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_table_keeps_its_rows_and_their_line_numbers(save, end):
    rows = f"test_name,elapsed{end}" + f"parse,1.25{end}" * 5000
    assert len(samples([load(save(rows))])) == 5000
    with pytest.raises(InputError, match="line 5002 has 'x'"):
        load(save(f"{rows}parse,x{end}"))
