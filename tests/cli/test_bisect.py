"""`benchwarden bisect` on real repositories, with a harness that reports a number kept in the commit."""

import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.cli.test_run import commit, git, invoke, repository, snapshot, write  # noqa: F401

# A little noise that depends on nothing but how often the command has run.
REPORT = 'echo >> $CALLS; echo "BenchmarkParse 1000 $(($(cat cost) + $(wc -l < $CALLS) % 3)) ns/op" > {out}'


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))


def history(costs):
    return [commit({"cost": str(cost), "number": str(number)}) for number, cost in enumerate(costs)]


def bisect(commits, *options, command=REPORT):
    return invoke("bisect", commits[0], commits[-1], "--rounds", 6, *options, "--", command)


def test_finds_the_step_and_sets_up_each_commit_once_past_one_that_does_not_build(tmp_path):
    commits = history([1000, 1000, 1000, "broken", 1000, 1200, 1200, 1200])
    write({"cost": "uncommitted"})
    before = snapshot()
    setup = f"cat number >> {tmp_path}/built; ! grep -q broken cost"
    result = bisect(commits, "--setup", setup, "--benchmark", "parse", "--out", "../out")
    assert (result.exit_code, result.stdout) == (0, f"{commits[5]}\n")
    assert f"Skipping {commits[3][:7]}" in result.stderr
    assert sorted((tmp_path / "built").read_text()) == ["0", "3", "4", "5", "7"]
    assert snapshot() == before
    assert invoke("compare", "../out").exit_code == 1


def test_without_a_command_it_measures_what_run_would():
    commits = history([1000, 1000, 1200, 1200])
    write({".github/benchwarden.yml": json.dumps({"run": REPORT})})
    result = invoke("bisect", commits[0], commits[-1], "--rounds", 6)
    assert (result.exit_code, result.stdout) == (0, f"{commits[2]}\n")


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([1000, 1300, 1000], "BAD is not shown to be slower"),
        ([1000, 1020, 1040, 1060, 1080, 1100], "spread over several commits"),
        ([1000, "broken", 1200], "is one of"),
    ],
)
def test_names_no_commit_where_none_is_proven(costs, message):
    result = bisect(history(costs), "--setup", "! grep -q broken cost")
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_wrong_turn_is_taken_back():
    commits = history([1000, 1000, 1000, 1000, 1200])
    # Commit 2 looks slow the first time that it is measured.
    disturbed = 'test "$(cat number)" = 2 && echo >> seen && test $(wc -l < seen) -le 7 && c=1200 || c=$(cat cost); '
    result = bisect(commits, command=disturbed + REPORT.replace("$(cat cost)", "c"))
    assert "against GOOD again" in result.stderr
    assert result.stdout == f"{commits[4]}\n"


def test_a_commit_that_fails_half_way_is_skipped():
    commits = history([1000, 1000, 1000, 1000, 1200])
    flaky = 'test "$(cat number)" = 2 && echo >> seen && test $(wc -l < seen) -ge 3 && exit 4; '
    result = bisect(commits, command=flaky + REPORT)
    assert f"Skipping {commits[2][:7]}" in result.stderr
    assert result.stdout == f"{commits[4]}\n"


def test_ends_with_no_benchmark_in_common_are_not_called_equally_fast():
    result = bisect(history([1000, 1200]), command=REPORT.replace("Parse", "Parse$(cat number)"))
    assert result.exit_code == 2
    assert "--setup" in result.stderr


def test_a_merged_branch_is_one_step():
    [good] = history([1000])
    git("switch", "--create", "feature")
    history([1200, 1201])
    git("switch", "--detach", good)
    git("merge", "--no-ff", "feature")
    result = bisect([good, "HEAD"])
    assert result.stdout.strip() == git("rev-parse", "HEAD")
    assert "It is a merge" in result.stderr


def test_bad_usage_says_what_to_do():
    commits = history([1000, 1200])
    assert "Give the older commit first" in bisect(commits[::-1]).stderr
    assert "There are: BenchmarkParse" in bisect(commits, "--benchmark", "render").stderr
    assert "give --harness" in bisect(commits, "--benchmark", "render", command="true").stderr


def test_ctrl_c_says_how_to_go_on_and_leaves_nothing_behind(tmp_path):
    commits = history([1000, 1000, 1000, 1200, 1200])
    (scratch := tmp_path / "scratch").mkdir()
    hangs = f'test "$(cat number)" != 3 || sleep 600; {REPORT}'
    command = [sys.executable, "-m", "bot", "bisect", commits[0], commits[-1], "--rounds", "6", "--", hangs]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as bot:
        next(line for line in bot.stderr if f"Measuring {commits[3][:7]}" in line)
        bot.send_signal(signal.SIGINT)
        assert f"give {commits[2][:12]} {commits[4][:12]} as GOOD and BAD" in bot.stderr.read()
    assert bot.returncode == 130
    assert not list(Path(scratch).iterdir())
