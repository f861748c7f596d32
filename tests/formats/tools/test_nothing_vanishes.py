"""Whichever figure of a file is spoiled, no result is lost without a warning, a failure or an error."""

import re
from pathlib import Path

import pytest

from bot.formats import load
from bot.model import InputError

RESULTS = Path(__file__).parents[2] / "fixtures" / "results"
FILES = sorted(path for path in RESULTS.iterdir() if path.is_file() and path.name != "table.csv")
FIGURE = re.compile(r"(?<![\w./:-])\d[\d.]*(?:e[-+]?\d+)?(?![\d/:-])")


def said(run):
    return {*run.warnings, *run.failures}


def amount(run, clean):
    """The samples that can fail a check. They are counted and not named, since a figure may be part of a name."""
    gating = {each.metric for each in clean.benchmarks if each.gates}
    return sum(len(each.samples) for each in run.benchmarks if each.metric in gating)


def spoiled_versions(content, is_json):
    figures = [*FIGURE.finditer(content)]
    for figure in figures[:: len(figures) // 60 + 1]:
        for junk in ("NaN",) if is_json else ("NaN", ""):
            start = content.rfind("\n", 0, figure.start()) + 1
            spoiled = content[: figure.start()] + junk + content[figure.end() :]
            yield spoiled[start:].partition("\n")[0][:200], spoiled


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_result_that_cannot_be_used_is_mentioned(save, path):
    clean, silent = load(path), []
    for line, content in spoiled_versions(path.read_text(encoding="utf-8"), "json" in path.suffix):
        try:
            run = load(save(content))
        except InputError:
            continue
        if amount(run, clean) < amount(clean, clean) and said(run) <= said(clean):
            silent.append(line)
    assert not silent


JMETER = "timeStamp,elapsed,label,responseCode,success\n1,120,cart,200,true\n"
TASK = {"name": "sort", "result": {"period": 1, "mean": 1}}
VITEST = {
    "name": "a.js",
    "assertionResults": [{"title": "t", "benchmarks": [{"tasks": [TASK | {"latency": {"p50": 1}}]}]}],
}


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        (f"{JMETER}2,,cart,200,true\n", "1 of 2 samples"),
        (f"{JMETER}2,,home,200,true\n", "home"),
        (f"{JMETER}2,130,home\n3,120,cart,200,true\n", "2,130,home"),
        ("goos: linux\nBenchmarkA-2\t9\t5 ns/op\nBenchmarkB-2\tloading\nexit status 1\nFAIL\n", "BenchmarkB"),
        ([TASK, {"name": "join"}], "join"),
        ({"a": {"latency": {"value": 1}}, "b": {"latency": 2}}, "'b'"),
        ({"root_group": {}, "metrics": {"http_req_duration": {"max": 9}, "iterations": {"rate": 1}}}, "http_req_dur"),
        ({"testResults": [VITEST, {"name": "b.js", "status": "failed", "assertionResults": []}]}, "b.js"),
    ],
)
def test_what_lacks_its_figure_is_named(save, content, mention):
    assert mention in " ".join(said(load(save(content))))


def test_a_file_without_one_usable_result_is_named_in_a_folder(folder):
    run = load(folder({"a.json": [1], "b.txt": "Calculating\nwrite  1,5 (± 2%) i/s\n"}))
    assert "'b.txt' was passed over" in run.warnings[0]
