import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.formats import native
from bot.report import csv_export
from tests.simulation import as_runs

LEVELS = np.random.default_rng(0).lognormal(0, 0.02, (40, 2)) * np.where(np.arange(40) < 25, 1, 1.5)[:, None]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(arguments):
    return CliRunner().invoke(main, ["backtest", *arguments.split()], catch_exceptions=False)


def suites(arguments):
    return json.loads(invoke(f"{arguments} --format json").stdout)["suites"]


def save_data_js(**lengths):
    def entry(position, row):
        benches = [{"name": f"b{j}", "unit": "s", "value": value} for j, value in enumerate(row)]
        return {"commit": {"id": f"{position:040x}"}, "tool": "customSmallerIsBetter", "benches": benches}

    entries = {suite: [entry(*each) for each in enumerate(LEVELS[:runs].tolist())] for suite, runs in lengths.items()}
    Path("data.js").write_text(f"window.BENCHMARK_DATA = {json.dumps({'entries': entries})}")


def test_a_data_js_an_export_and_a_folder_give_the_same_figures():
    save_data_js(Linux=40)
    Path("runs").mkdir()
    rows = [csv_export.COLUMNS]
    for position, run in enumerate(as_runs(LEVELS)):
        Path(f"runs/{position}.json").write_text(native.dumps(run))
        facts = {"commit": f"{position:040x}", "time": f"2025-01-01T00:{position:02}:00Z", "job": str(position)}
        rows += csv_export.rows(run, branch="main", suite="bench", verdicts={}, **facts)
    with Path("export.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)

    (expected,), *others = (suites(path) for path in ("data.js", "export.csv", "runs"))
    assert [alert["commit"] for alert in expected["alerts"] if alert["kind"] == "step"] == [f"{25:040x}"] * 2
    for (found,) in others:
        assert (found["false_alarms"], found["caught"]) == (expected["false_alarms"], expected["caught"])
        assert [alert["first"] for alert in found["alerts"]] == [alert["first"] for alert in expected["alerts"]]


def test_suites_stay_apart_and_a_short_one_is_left_out():
    save_data_js(Linux=40, macOS=30, old=3)
    assert [(each["suite"], each["runs"]) for each in suites("data.js")] == [("Linux", 40), ("macOS", 30)]
    assert [(each["suite"], each["runs"]) for each in suites("data.js --suite MACOS --runs 20")] == [("macOS", 20)]
    assert "Left out: old: A backtest takes at least 15 runs" in invoke("data.js").stdout


def test_a_run_keeps_its_number_and_one_that_is_unreadable_is_named():
    Path("runs").mkdir()
    for position, run in enumerate(as_runs(LEVELS)):
        Path(f"runs/{position + 1}.json").write_text(native.dumps(run))
    Path("runs/41.json").write_text('{"cut')
    text = invoke("runs --runs 30").stdout
    assert "step at run 26" in text
    assert "41.json" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("data.js --suite Windows", "There are: 'Linux'"), ("data.js --runs 5", "The most is 5"), ("empty", "empty")],
)
def test_what_can_not_be_replayed_is_refused(arguments, message):
    save_data_js(Linux=40)
    Path("empty").mkdir()
    result = invoke(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
