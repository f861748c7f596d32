import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from bot import Run, compare
from bot.cli import main
from bot.formats import native
from tests.simulation import as_runs

NOISE = np.array([0.01, 0.02, 0.2])


def measure(runs, seed=0):
    return np.random.default_rng(seed).lognormal(0, NOISE, (runs, 3))


def save(runs):
    Path("runs").mkdir()
    for position, run in enumerate(runs):
        Path(f"runs/{position:03}.json").write_text(native.dumps(run))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(arguments):
    return CliRunner().invoke(main, ["noise", *arguments.split()], catch_exceptions=False)


def report(arguments):
    return json.loads(invoke(f"{arguments} --format json").stdout)


def test_repeated_runs_give_the_noise_and_the_rounds_needed():
    save(as_runs(measure(200)))
    found = report("runs --change 10%")
    assert found["design"] == "same-machine"
    assert [each["noise"] for each in found["benchmarks"]] == pytest.approx(NOISE, rel=0.25)
    rounds, for_half = (each["benchmarks"][2]["needed"] for each in (found, report("runs --change 5%")))
    assert 3 < for_half / rounds < 4.5

    def caught(seed):
        base, head = as_runs(measure(rounds, 2 * seed)), as_runs(measure(rounds, 2 * seed + 1) * [1, 1, 1.1])
        return compare(base, head, design="paired").rows[2].verdict == "regressed"

    assert 0.65 <= np.mean([caught(seed) for seed in range(1, 41)]) <= 0.95


def test_a_history_gives_the_floor_of_a_pull_request():
    runs = [replace(run, commit=f"{position:040x}") for position, run in enumerate(as_runs(measure(41)))]
    save(runs[:-1])
    found = report("runs --change 7%")
    rows = compare(runs[-2:-1], runs[-1:], design="separate", history=runs[:-2]).rows
    assert found["design"] == "separate"
    assert [each["floor"] for each in found["benchmarks"]] == pytest.approx([row.floor for row in rows], rel=0.35)
    assert [each["needed"] for each in found["benchmarks"]] == [1, 2, None]


def test_the_text_says_what_would_help():
    save(as_runs(measure(10)))
    text = " ".join(invoke("runs --change 10%").stdout.split())
    assert "Median Noise Floor Rounds for 10% Benchmark" in text
    assert "could be missed in 1 of 3 benchmarks. What would help most: - Start with the noisiest: b2" in text
    assert "Warning" not in text
    assert "would be caught in every benchmark" in invoke("runs --change 100%").stdout
    assert "`benchwarden run`" in invoke("runs --design separate").stdout


def test_a_configured_threshold_under_the_floor_gets_a_warning():
    save(as_runs(measure(10)))
    Path("config.yml").write_text("benchmarks: [{match: b2, min-change: 5%}]")
    for option in "--config config.yml", "--min-change 5%":
        assert "Warning: the minimum change is under the floor of b2." in invoke(f"runs {option}").stdout


def test_names_stay_text():
    save([Run.from_samples({"\x1b[2Ja\n::error::x ##[error]": [level]}) for level in (1, 1.5, 2, 1.2)])
    for form in "text", "json":
        output = invoke(f"runs --format {form}").stdout
        assert not any(code in output for code in ("\x1b", "\n::", "##["))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("runs/000.json", "One process says nothing"),
        ("runs --design separate", "at least 5 runs"),
        ("runs --change 0", "must be above zero"),
        ("absent.json", "does not exist"),
    ],
)
def test_too_little_is_refused(arguments, message):
    save(as_runs(measure(3)))
    result = invoke(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_paired_folder_gives_the_floor_of_its_comparison():
    machine = np.random.default_rng(2).lognormal(0, 0.3, (12, 1))
    base, head = (as_runs(machine * measure(12, seed)) for seed in (0, 1))
    Path("rounds").mkdir()
    for number, pair in enumerate(zip(base, head, strict=True), 1):
        for side, run in zip(("base", "head"), pair, strict=True):
            Path(f"rounds/{side}-{number}.json").write_text(native.dumps(run))
    found = report("rounds --change 1%")
    floors = [row.floor for row in compare(base, head, design="paired").rows]
    assert [each["floor"] for each in found["benchmarks"]] == pytest.approx(floors)
    assert found["benchmarks"][0]["needed"] < 100
    assert report("rounds --change 0.5%")["benchmarks"][2]["needed"] is None  # more rounds than `run` takes


def test_equal_values_are_no_crash():
    save([Run.from_samples({"a": [1.0]})] * 2)
    assert invoke("runs").exit_code == 0
