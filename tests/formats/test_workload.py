"""Failed, skipped and changed work is no change in speed, and neither is a guess at a direction."""

import pytest

from bot import Policy, compare, load, track
from bot.analysis.policy import Rule

LOCUST = "Type,Name,Request Count,Failure Count,Median Response Time,Average Response Time\nGET,/,100,{1},{0},{0}\n"
WRK = (
    "Running 1s test @ http://shop/\n1 threads and 2 connections\nThread Stats Avg\nLatency {0}.00ms\n"
    "100 requests in 1s\nNon-2xx or 3xx responses: {1}\nRequests/sec: 100.00\n"
)


def k6(time, failures):
    return {
        "root_group": {},
        "metrics": {"http_req_duration": {"med": time}, "http_req_failed": {"value": failures / 100}},
    }


def jmeter(time, failures):
    rows = (f"1769851800000,{time + at % 2},cart,{at >= failures}\n" for at in range(100))
    return "timeStamp,elapsed,label,success\n" + "".join(rows)


@pytest.fixture
def judge(save):
    return lambda base, head, **options: compare([load(save(base))], [load(save(head))], **options)


@pytest.mark.parametrize("write", [k6, jmeter, LOCUST.format, WRK.format], ids=["k6", "JMeter", "Locust", "wrk"])
def test_failed_requests_are_no_change_in_speed(judge, write):
    for failures in (100, 30):
        rows = judge(write(120, 0), write(20, failures)).rows
        assert all("requests failed" in row.error for row in rows)
    assert judge(write(20, 60), write(120, 0)).verdict != "regressed"
    assert judge(write(120, 0), write(900, 5)).verdict == "regressed"
    assert judge(write(120, 2), write(360, 0)).verdict == "regressed"
    assert "improved" in [row.verdict for row in judge(write(120, 5), write(20, 5)).rows]


def test_mending_failed_requests_is_no_step_on_a_branch(save):
    def alerts(failures):
        results = [k6(100 + day % 3, failures) for day in range(15)] + [k6(1000 + day, 0) for day in range(3)]
        return len(track([load(save(each)) for each in results]))

    assert (alerts(60), alerts(0)) == (0, 1)


def test_jmeter_with_a_renamed_label_is_still_in_milliseconds(save):
    rows = "timeStamp,elapsed,test_name,responseCode{}\n1769851800000,1425,cart,200{}\n"
    for extra in (("", ""), (",branch", ",main")):
        assert load(save(rows.format(*extra))).levels == {("cart", "time"): 1.425}


def test_jmeter_without_a_header(results, save):
    assert load(save((results / "jmeter.csv").read_text().partition("\n")[2])).levels == {("cart", "time"): 0.131}


def test_a_catch2_benchmark_fails_with_its_assertion(results, save):
    wrong = '<BenchmarkResults name="sum"><mean value="1"/></BenchmarkResults><Expression success="false"/>'
    for run in (load(results / "catch2.txt"), load(save(f'<Catch><TestCase name="Wrong">{wrong}</TestCase></Catch>'))):
        assert "assertion" in run.failures["Wrong / sum"]


@pytest.mark.parametrize(
    "content",
    [
        {"commit_hash": "a", "results": {"time_a": 1, "time_b": float("nan")}},
        {"benchmarks": [{"name": "a", "real_time": 1}, {"name": "b", "real_time": 0, "skipped": True}]},
        "Benchmark Time CPU Iterations\na 1 ns 1 ns 9\nb SKIPPED: 'no GPU'\n",
        "name,iterations,real_time,cpu_time,time_unit,error_occurred,error_message\na,9,1,1,ns,,\nb,,,,,false,GPU\n",
        "BenchmarkA 9 1 ns/op\nBenchmarkB\n--- SKIP: BenchmarkB\nsignal: done\n",
        "test_name,elapsed\na,1\nb,skipped\n",
    ],
)
def test_skipped_work_is_no_failure(save, content):
    run = load(save(content))
    assert (len({each.name for each in run.benchmarks}), run.failures) == (1, {})


def go(time, size):
    return f"BenchmarkCopy 9 {time} ns/op {size / time * 1000:.2f} MB/s\n"


def google(time, size):
    return {"benchmarks": [{"name": "copy", "real_time": time, "bytes_per_second": size / time * 1e9}]}


def criterion(time, size):
    rate = f"{size / time * 1e9 / 2**20:.2f} MiB/s"
    return f"copy time: [{time} ns {time} ns {time} ns]\n  thrpt: [{rate} {rate} {rate}]\n"


def nanobench(time, size):
    return f"name;unit;batch;elapsed\ncopy;byte;{size};{time}e-9\n"


@pytest.mark.parametrize("write", [go, google, criterion, nanobench])
def test_times_are_compared_for_equal_work(judge, write):
    more = judge(write(1000, 1000), write(3900, 4000))
    assert more.verdict != "regressed"
    assert "4 times the work per iteration" in more.warnings[0]
    assert judge(write(1000, 4000), write(1010, 1000)).verdict == "regressed"


def test_a_rate_that_was_set_wrongly_hides_nothing(judge):
    assert judge(google(1000, 0.37), google(4000, 1.48)).verdict == "regressed"


def test_a_unit_that_names_the_work_leaves_a_time_a_time(save):
    assert load(save("test_name,unit,elapsed\nhash,byte,0.5\n")).levels == {("hash", "time"): 0.5}


@pytest.mark.parametrize(
    ("rule", "fails"),
    [
        (Rule("other"), False),
        (Rule("*", better="lower"), True),
        (Rule("*", unit="ms"), True),
        (Rule("*", gates=True), True),
    ],
)
def test_an_unknown_direction_fails_a_check_only_once_it_is_stated(judge, rule, fails):
    base, head = ([{"name": "x", "unit": "points", "value": value}] for value in (100, 900))
    assert (judge(base, head, policy=Policy(rules=(rule,))).verdict == "regressed") == fails
