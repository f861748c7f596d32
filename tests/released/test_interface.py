"""A program that was written against the release keeps working."""

import json

from click.testing import CliRunner

from bot import cli
from bot.server.jobs import dispatch
from tests.released.interface import RUN_FOLDER, public_names

# The lines of `interface.txt` that no longer hold, and why that breaks nothing.
CHANGED = {
    "python Run.from_samples takes better = 'lower'": "A wrong result was corrected: for a rate, higher is better.",
}


def test_every_public_name_is_still_there_and_nothing_new_is_required():
    released = (RUN_FOLDER.parent / "interface.txt").read_text().splitlines()
    today = public_names(dispatch.FOR_A_REPOSITORY | dispatch.FOR_THE_APP)
    assert [line for line in released if line not in today] == list(CHANGED)


def test_a_run_folder_opens_whole():
    result = CliRunner().invoke(cli.main, ["compare", str(RUN_FOLDER), "--format", "json"])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["design"], report["warnings"]) == (1, "paired", [])
    rows = {row["name"]: row for row in report["benchmarks"]}
    assert {name: (row["head"]["runs"], row["head"]["samples"]) for name, row in rows.items()} == {
        "parse": (6, 30),
        "render": (6, 30),
    }
    assert rows["parse"]["verdict"] == "regressed"


def test_bad_input_still_exits_with_2(tmp_path):
    assert CliRunner().invoke(cli.main, ["compare", str(tmp_path)]).exit_code == 2
