import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from bot import Run, assess, compare, load
from bot.cli import main
from bot.formats import native
from bot.report import csv_export
from tests.pages import words

WOBBLE = np.array([1.0, 1.004, 0.997, 1.002, 0.995, 1.001])


def run_of(**levels):
    return Run.from_samples({name: level * WOBBLE for name, level in levels.items()})


def save(path, **levels):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(native.dumps(run_of(**levels)))


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("base.json", parse=0.1, lex=0.02)
    save("slow.json", parse=0.5, lex=0.02)


def invoke(arguments):
    return CliRunner().invoke(main, ["compare", *arguments.split()], catch_exceptions=False)


def report(arguments):
    return json.loads(invoke(f"{arguments} --format json").stdout)


def spawn(arguments, *python_options, **streams):
    command = [sys.executable, *python_options, "-m", "bot", "compare", *arguments.split()]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.parametrize(
    ("arguments", "status", "start"),
    [
        ("base.json slow.json", 1, "1 benchmark"),
        ("slow.json base.json", 0, "No slowdown"),
        ("base.json slow.json --format markdown", 1, "### "),
        ("base.json slow.json --format HTML", 1, "<!doctype html>"),
    ],
)
def test_the_status_and_the_report(arguments, status, start):
    result = invoke(arguments)
    assert (result.exit_code, result.stderr) == (status, "")
    assert result.stdout.lower().startswith(start.lower())


@pytest.mark.parametrize(
    ("head", "statuses"),
    [
        ({"parse": 0.5, "lex": 0.02, "emit": 1}, [1, 1, 1, 1]),
        ({"parse": 0.16, "lex": 0.02, "emit": 1}, [0, 0, 1, 1]),
        ({"parse": 0.1001}, [0, 0, 0, 1]),
        ({"parse": 0.1001, "lex": 0.02001, "emit": 1.001}, [0, 0, 0, 0]),
    ],
    ids=["regressed", "suspect", "undecided", "clear"],
)
def test_fail_on_sets_the_mildest_state_that_fails_and_the_json_names_it(head, statuses, request):
    save("before.json", parse=0.1, lex=0.02, emit=1)
    save("after.json", **head)
    options = "", "--fail-on regressed", "--fail-on suspect", "--fail-on undecided"
    assert [invoke(f"before.json after.json --design separate {each}").exit_code for each in options] == statuses
    found = report("before.json after.json --design separate")
    assert found["state"] == request.node.callspec.id
    assert found["doubts"] or found["state"] != "undecided"


def test_json_is_what_the_python_interface_gives():
    comparison = compare([load("base.json")], [load("slow.json")])
    assert report("base.json slow.json") == comparison.to_dict() | assess(comparison).to_dict()


def test_the_manuals_python_example_runs():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
    example = manual.split("```python")[1].split("```")[0]
    names = {}
    exec(example, names)
    assert names["report"]["verdict"] == "regressed"


def test_a_name_commands_no_runner_through_json():
    save("odd.json", **{"####[error]": 1})
    text = invoke("odd.json odd.json --format json").stdout
    assert "##[" not in text
    assert json.loads(text)["benchmarks"][0]["name"] == "####[error]"


def test_a_table_holds_both_sides_and_gives_the_textbook_figures():
    sides = {"main": [280, 310, 295, 340, 288, 302], "feature": [350, 372, 358, 401, 366, 355]}
    lines = [f"checkout,{value},{branch}\n" for branch, values in sides.items() for value in values]
    Path("both.csv").write_text("test_name,elapsed,branch\n" + "".join(lines))

    result = invoke("both.csv --all --alpha 0.0001")
    assert result.exit_code == 1
    assert "t = -5.634, df = 9.815, one-sided p = 0.000116 (not below 0.0001)" in result.stdout
    assert report("both.csv --base-branch feature --head-branch main")["verdict"] == "improved"


def test_an_export_reads_back_with_its_history():
    jobs = [("main", 0.1), ("main", 0.101), ("main", 0.099), ("pull/7", 0.5)]
    with Path("export.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(csv_export.COLUMNS)
        for number, (branch, level) in enumerate(jobs, 1):
            where = {"commit": f"{number}" * 40, "time": f"2026-01-0{number}T00:00:00Z", "job": str(number)}
            writer.writerows(csv_export.rows(run_of(**{"=sum": level}), branch=branch, suite="", verdicts={}, **where))

    found = report("export.csv")
    [row] = found["benchmarks"]
    assert (found["design"], found["history_runs"]) == ("separate", 2)
    assert (row["name"], row["verdict"], row["head"]["samples"]) == ("=sum", "regressed", len(WOBBLE))


def test_a_history_lets_a_smaller_slowdown_be_proven():
    for number in range(30):
        save(f"history/{number}.json", parse=0.1 * WOBBLE[number % 6], lex=0.02 * WOBBLE[number % 5])
    save("head.json", parse=0.115, lex=0.02)
    assert invoke("base.json head.json --design separate").exit_code == 0
    found = report("base.json head.json --history history")
    assert (found["design"], found["history_runs"], found["verdict"]) == ("separate", 30, "regressed")
    assert report("base.json head.json --history history/0.json --history history/1.json")["history_runs"] == 2


def test_paired_rounds_cancel_a_drift():
    for number, wobble in enumerate(WOBBLE, 1):
        save(f"before/{number}.json", parse=number)
        save(f"after/{number}.json", parse=number * 1.1 * wobble)
    found = report("before after --design paired")
    assert (found["design"], found["verdict"]) == ("paired", "regressed")
    assert invoke("before after").exit_code == 0


def test_options_override_the_config():
    Path("lax.yml").write_text("min-change: 900%\n")
    assert invoke("base.json slow.json --config lax.yml").exit_code == 0
    assert invoke("base.json slow.json --config lax.yml --min-change 5").exit_code == 1


def test_a_stricter_budget_raises_the_floor():
    strict, usual = (report(f"base.json base.json --false-alarms {share}") for share in ("0.1%", "5%"))
    assert strict["benchmarks"][0]["floor"] > usual["benchmarks"][0]["floor"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Give BASE and HEAD"),
        ("base.json base.json base.json", "Give BASE and HEAD"),
        ("base.json", "only one side"),
        ("base.json absent.json", "absent.json"),
        ("base.json notes.txt", "notes.txt"),
        ("base.json other.json", "no benchmark in common"),
        ("base.json slow.json --config ignore.yml", "`ignore`"),
        ("base.json slow.json --base-branch main", "one table"),
        ("base.json slow.json --design paired", "at least two"),
        ("base.json slow.json --min-change 0.5", "could mean 0.5% or 50%"),
        ("base.json slow.json --min-change nan", "zero or more"),
        ("base.json slow.json --min-change much", "not a percentage"),
        ("base.json slow.json --false-alarms 0", "--false-alarms"),
        ("base.json slow.json --alpha nan", "alpha"),
    ],
)
def test_bad_usage_or_input_names_the_cause(arguments, cause):
    save("other.json", emit=1)
    Path("notes.txt").write_text("Nothing was measured.\n")
    Path("ignore.yml").write_text("benchmarks: [{match: '*', ignore: true}]\n")
    result = invoke(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_closed_pipe_changes_neither_the_status_nor_stderr():
    reader, writer = os.pipe()
    os.close(reader)
    result = spawn("base.json base.json", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_not_mistaken_for_a_regression():
    with Path("/dev/full").open("w") as full:
        result = spawn("base.json base.json", stdout=full)
    assert result.returncode == 2
    assert result.stderr.startswith("Error: The report could not be written")


def test_the_servers_libraries_stay_unloaded():
    log = spawn("base.json slow.json", "-X", "importtime", stdout=subprocess.DEVNULL).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "numpy" in packages
    assert not packages & {"aiohttp", "docket", "gidgethub", "jinja2", "pydantic", "redis"}


def test_the_page_of_a_folder_that_run_wrote_names_both_commits():
    for number in range(1, 4):
        save(f"rounds/base-{number}.json", parse=1 + number / 100)
        save(f"rounds/head-{number}.json", parse=1 - number / 100)
    manifest = {"benchwarden_rounds": 1, "base": "a" * 40, "head": "b" * 40}
    Path("rounds/manifest.json").write_text(json.dumps(manifest))
    assert "bbbbbbb against aaaaaaa." in words(invoke("rounds --format html").stdout)
