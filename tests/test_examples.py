"""The workflows that users copy, and our own."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from bot.cli.run import command
from bot.measure.isolation import check_setup

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(ROOT.glob("docs/examples/*.yml"))


def steps_of(example):
    return [step for job in yaml.safe_load(example.read_text())["jobs"].values() for step in job["steps"]]


@pytest.mark.parametrize("name", ["python", "go", "rust", "lighthouse"])
def test_an_example_gives_run_valid_options_and_uploads_its_folder(name):
    steps = steps_of(ROOT / f"docs/examples/{name}.yml")
    (script,) = (step["run"] for step in steps if step.get("run", "").startswith("benchwarden run"))
    words = shlex.split(script.replace("\\\n", ""))
    options = command.make_context("run", words[2 : words.index("||")]).params
    check_setup(options["setup"])

    upload = steps[-1]["with"]
    assert "bench" in upload["name"]
    assert upload["path"] == str(options["out"]).replace("$RUNNER_TEMP", "${{ runner.temp }}")
    assert steps[0]["with"]["fetch-depth"] == 2


@pytest.mark.tools
@pytest.mark.parametrize("workflow", [*EXAMPLES, *ROOT.glob(".github/workflows/*.yml")], ids=lambda path: path.name)
def test_a_workflow_passes_actionlint(workflow):
    actionlint = shutil.which("actionlint", path=f"{ROOT / '.venv/programs/bin'}{os.pathsep}{os.environ['PATH']}")
    assert actionlint, "Install actionlint, or run scripts/test --all."
    done = subprocess.run([actionlint, workflow], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
