import gzip

import pytest

from bot.formats import load
from bot.model import NoResults

HYPERFINE = "Benchmark 1: seq 1000\n  Time (mean ± σ):       6.8 ms ±   1.1 ms    [User: 2.2 ms]\n"  # noqa: RUF001


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("out.txt", "parse took 12 ms\nrender took 40 ms\n"),
        ("out.json", {"cases": [{"id": "parse", "mean": 12}]}),
        ("out.csv", "case;median\nparse;1,5\n"),
        ("bench.log", "parse 0.25\n"),
        ("bench.txt", ""),
        ("results.md", "| parse | 12 ms |\n"),
        ("results.yml", "parse:\n  mean: 12\n"),
        ("bench.tar.gz", gzip.compress(bytes(2000), mtime=0)),  # in the id, which all workers must agree on
        ("out.log", HYPERFINE),
    ],
)
def test_a_likely_results_file_is_named(folder, name, content):
    [warning] = load(folder({"good.json": [1], name: content})).warnings
    assert warning.startswith(f"{name!r} was passed over")


def test_other_files_draw_no_notice(results, folder):
    files = {
        "build.log": "Compiling a v1.2\n" * 30 + "I mean it: done in 350 ms\n",
        "bench-stderr.log": "",
        "benchmarks.yml": "python-version: 3.12\n",
        "bench-report.html": "<td>12 ms</td>",
        "bench-profiles.json": {"benchwarden_profiles": 1, "base": [], "head": []},
        "bench-stacks.txt": "main;bench;parse 12\nmain;bench 3\nmain 1\n",
        "out_stats.csv": (results / "locust.csv").read_text(),
        "out_failures.csv": "Method,Name,Error,Occurrences\nGET,/absent,404,259\n",
        "out_stats_history.csv": "Timestamp,User Count,Type,Name,Total Median Response Time\n1,0,,Aggregated,0.5\n",
        "out.json": (results / "hyperfine.json").read_text(),
        "hyperfine.log": HYPERFINE,
    }
    assert load(folder(files)).warnings == ()


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (HYPERFINE, "hyperfine .* --export-json"),
        ({"metadata": {"catch2-version": "3.5.0"}}, "Catch2 .* --reporter xml"),
        ("Name (time in us)   Min   Max\ntest_sort  1.0  2.0\n", "pytest-benchmark .* --benchmark-json"),
        ('{"type":"Point","metric":"http_reqs"}\n' * 2, "k6 .* --summary-export"),
        ({"creator": {"name": "pytest-codspeed"}}, "--codspeed-mode=walltime"),
        ({"cases": []}, "not in a known format. See docs/formats.md"),
    ],
)
def test_a_refusal_names_the_tool_and_its_flag(save, content, advice):
    with pytest.raises(NoResults, match=advice):
        load(save(content))
