"""Everything that `compare`, `noise` and `backtest` print."""

from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.golden.files import assert_golden
from tests.golden.measurements import SUITE, Machine, Metric, counts, with_noise


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(machine, folder, suite, runs, **facts):
    Path(folder).mkdir()
    for position in range(runs):
        Path(folder, f"{position:02}.json").write_text(machine.measure(suite, **facts))


def session(*commands):
    results = {command: CliRunner().invoke(main, command.split(), catch_exceptions=False) for command in commands}
    return "\n".join(
        f"$ benchwarden {command}\n{result.output}[exit status {result.exit_code}]\n"
        for command, result in results.items()
    )


PAIRED = "compare base head --design paired"
MIXED = SUITE | {"query": Metric(20_000, "ops/s"), "upload": Metric(70, noise=0.2), "legacy": 5}
CHANGED = {"parse_large": 363, "query": Metric(11_000, "ops/s"), "search": 8, "render": "exit status 1", "export": 20}

# The base, the head, the runs of each, and the commands.
COMPARISONS = {
    "clean": (SUITE, SUITE, 10, [PAIRED]),
    "every_verdict": (
        MIXED,
        SUITE | {"upload": MIXED["upload"]} | CHANGED,
        10,
        [PAIRED, f"{PAIRED} --all", f"{PAIRED} --format markdown"],
    ),
    "one_run_each": (SUITE, SUITE | {"render": 58}, 1, ["compare base head"]),
    "too_noisy": (with_noise(SUITE, 0.8), with_noise(SUITE, 0.8), 3, [PAIRED]),
    "unsettled": (
        with_noise(SUITE, 0.12),
        with_noise({name: 1.11 * level for name, level in SUITE.items()}, 0.12),
        5,
        [PAIRED, f"{PAIRED} --format markdown"],
    ),
    "most_missing": (SUITE, {"render": 48}, 10, [PAIRED]),
    "counts": (counts(0, 4096, 210_000), counts(1, 6144, 231_000), 1, ["compare base head"]),
}


@pytest.mark.parametrize("name", COMPARISONS)
def test_compare(name):
    base, head, runs, commands = COMPARISONS[name]
    machine = Machine()
    save(machine, "base", base, runs)
    save(machine, "head", head, runs)
    assert_golden(f"terminal/{name}.txt", session(*commands))


def test_compare_with_everything_slower_on_another_cpu_model():
    machine = Machine()
    save(machine, "history", SUITE, 12, cpu="AMD EPYC 7763")
    save(machine, "base", SUITE, 1, cpu="AMD EPYC 7763")
    save(machine, "head", {name: 1.3 * level for name, level in SUITE.items()}, 1, cpu="Intel Xeon 8370C")
    assert_golden("terminal/another_cpu_model.txt", session("compare base head --history history"))


def test_compare_with_only_report_only_benchmarks():
    machine = Machine()
    save(machine, "base", SUITE, 10)
    save(machine, "head", SUITE | {"render": 96}, 10)
    Path("config.yml").write_text("benchmarks: [{match: '*', report-only: true}]")
    assert_golden("terminal/report_only.txt", session(f"{PAIRED} --config config.yml"))


def test_compare_with_limits():
    machine, size = Machine(), Metric(149_990, "B", "size", 0)
    save(machine, "base", SUITE | {"bundle.js": size}, 10)
    save(machine, "head", SUITE | {"bundle.js": replace(size, level=150_020), "export": 20, "search": 15}, 10)
    limits = {"bundle.js": "150 kB", "export": "10 ms", "render": "40 ms", "startup": "100 ms"}
    rules = "".join(f"- {{match: {name}, max: {limit}}}\n" for name, limit in limits.items())
    Path("config.yml").write_text(f"benchmarks:\n{rules}")
    command = f"{PAIRED} --config config.yml"
    assert_golden("terminal/limits.txt", session(command, f"{command} --format markdown"))


def test_compare_with_copied_results():
    save(Machine(), "base", SUITE, 1)
    save(Machine(), "head", SUITE, 1)
    assert_golden("terminal/copied.txt", session("compare base head"))


def test_noise():
    save(Machine(), "runs", MIXED, 12)
    assert_golden("terminal/noise.txt", session("noise runs", "noise runs --design separate"))


def test_backtest():
    machine = Machine()
    Path("runs").mkdir()
    for position in range(90):
        changed = {"parse_large": 300 if position < 20 else 390, "render": 48 * 1.008 ** max(position - 45, 0)}
        Path(f"runs/{position:02}.json").write_text(machine.measure(SUITE | changed))
    assert_golden("terminal/backtest.txt", session("backtest runs"))
