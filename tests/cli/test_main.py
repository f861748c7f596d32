import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bot.cli import COMMANDS, main


def test_help_lists_every_command():
    result = CliRunner().invoke(main, ["--help"])
    assert result.exit_code == 0
    assert all(f"\n  {name} " in result.stdout for name in COMMANDS.keys() - {"action"})  # only for action.yml


def test_a_name_in_an_error_cannot_command_a_terminal_or_a_ci_runner(tmp_path):
    file = tmp_path / "a\x1b[2J\n::stop-commands::x ##[error].json"
    file.write_text(json.dumps({"unknown": 1}))
    result = CliRunner().invoke(main, ["compare", str(file), str(file)], color=True)
    assert result.exit_code == 2
    assert "stop-commands" in result.stderr
    assert "\x1b" not in result.stderr
    assert "##[" not in result.stderr
    assert not any(line.strip().startswith("::") for line in result.stderr.splitlines())


def test_a_crash_does_not_exit_as_a_regression_does(monkeypatch, tmp_path):
    monkeypatch.setattr("bot.cli.compare.load_sides", lambda *_, **__: 1 / 0)
    result = CliRunner().invoke(main, ["compare", str(tmp_path)])
    assert result.exit_code == 3
    assert "ZeroDivisionError" in result.stderr


@pytest.mark.parametrize("redirect", [">&-", "| true"])
def test_a_closed_output_is_no_error(redirect):
    script = f'set -o pipefail; "$0" -m bot noise tests/released/data/run {redirect}'
    done = subprocess.run(["bash", "-c", script, sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("arguments", "status"), [(["--help"], 0), (["compare", "absent"], 2)])
def test_the_status_stays_when_nobody_reads_the_output_or_the_errors(arguments, status):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        assert subprocess.run([sys.executable, "-m", "bot", *arguments], stdout=pipe, stderr=pipe).returncode == status


def test_a_history_without_a_number_is_not_imported(tmp_path):
    run = {"commit": {"id": "ab12" * 10}, "tool": "go", "benches": [{"name": "a", "unit": "ms", "value": float("nan")}]}
    (tmp_path / "data.js").write_text("window.BENCHMARK_DATA = " + json.dumps({"entries": {"Benchmark": [run]}}))
    environment = {"BENCHWARDEN_GITHUB_API_URL": "http://127.0.0.1:9", "BENCHWARDEN_DATA_DIR": str(tmp_path)}
    result = CliRunner().invoke(main, ["import", "acme/shop", str(tmp_path / "data.js")], env=environment)
    assert (result.exit_code, "usable number" in result.stderr) == (2, True)
