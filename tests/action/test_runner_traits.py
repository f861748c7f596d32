"""What GitHub's runners do that a laptop doesn't."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from bot.action import earlier_run
from bot.action.base import fetch_base
from bot.action.job import WorkflowJob
from tests.action.jobs import DEFAULTS, ROOT, WRITE, commit, git, pull_event

REPORT = 'echo "BenchmarkParse 1000 $(cat cost) ns/op" > {out}'
WORKFLOW = ".github/workflows/benchwarden.yml"


def contents(folder):
    return {file.name: file.read_text() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture
def project(tmp_path, monkeypatch):
    git(tmp_path, "init", "project")
    monkeypatch.chdir(tmp_path / "project")
    commit(Path.cwd(), {"cost": "100"})
    commit(Path.cwd(), {"cost": "150"})
    return Path.cwd()


@pytest.fixture
def pull(repo):
    return repo.open_pull("change")


@pytest.fixture
def steps(runner, pull, project):
    """The steps of action.yml up to the report."""

    async def steps(given=None, *, event=None, **variables):
        values = DEFAULTS | {"base": "HEAD~1", "run": REPORT, "rounds": "2", "profile": "false"} | (given or {})
        event, variables = event or pull_event(pull), variables | {"ACTION_INPUTS": json.dumps(values)}
        prepared = await runner.step(event, "action", "prepare", **variables)
        if prepared.status:
            return prepared
        variables |= {"ACTION_FOLDER": prepared.outputs["folder"], "ACTION_BASE": prepared.outputs["base"]}
        ended = runner.offline_step(event, "action", "measure", **variables)
        if names := ended.outputs.get("large-files"):
            variables["ACTION_LARGE_FILES"] = names
            assert (await runner.step(event, "action", "fetch", **variables)).status == 0
            ended = runner.offline_step(event, "action", "measure", **variables)
        ended.outputs |= prepared.outputs
        return ended

    return steps


async def test_auto_takes_its_commands_from_head_and_builds_in_the_runners_folder(steps, project, runner, tmp_path):
    commit(project, {"cost": "200", ".github/benchwarden.yml": f"setup: pwd > {tmp_path}/where\nrun: |\n  {REPORT}"})
    ended = await steps({"run": "auto"}, TMPDIR="")
    assert (ended.status, "33% slower" in ended.log) == (0, True)
    assert Path((tmp_path / "where").read_text()).is_relative_to(runner.folder)


async def test_a_checkout_of_another_user_is_measured(steps):
    assert (await steps(GIT_TEST_ASSUME_DIFFERENT_OWNER="1")).status == 0


class TestLabels:
    @pytest.fixture
    def artifact(self, steps, runner):
        async def measured():
            return contents((await steps({"name": "first"})).outputs["folder"])

        return measured

    async def test_a_labels_run_waits_for_the_results_of_the_run_before(self, steps, artifact, repo, pull, monkeypatch):
        monkeypatch.setattr(earlier_run, "PAUSE", 0.05)
        files = await artifact()
        first = repo.run(pull, workflow="Benchwarden", status="in_progress")
        labelled = asyncio.create_task(
            steps({"run": "false"}, event=pull_event(pull, "labeled", "x"), run=first.id + 1)
        )
        await asyncio.sleep(0.3)
        first.upload("bench-measure", files | {"../other": ""})
        first.status, first.conclusion = "completed", "failure"
        ended = await labelled
        assert ended.status == 0
        assert contents(ended.outputs["folder"]) == files

    @pytest.mark.parametrize("case", ["failed", "other workflow", "other push", "re-run", "no permission", "no label"])
    async def test_otherwise_it_measures(self, steps, artifact, repo, pull, case):
        files = await artifact() | ({"failure.md": "It broke."} if case == "failed" else {})
        workflow = "Other" if case == "other workflow" else "Benchwarden"
        first = repo.run(pull, workflow=workflow, artifacts={"bench-measure": files})
        if case == "other push":
            pull.push()
        ended = await steps(
            {"run": "false"},
            event=pull_event(pull, "reopened") if case == "no label" else pull_event(pull, "labeled", "x"),
            run=first.id + 1,
            GITHUB_RUN_ATTEMPT="2" if case == "re-run" else "1",
            permissions={"contents": "read"} if case == "no permission" else WRITE,
        )
        assert "command on base failed" in ended.log


async def test_each_call_of_a_reusable_workflow_has_a_name_of_its_own(steps, project, repo, pull):
    commit(project, {WORKFLOW: "jobs: {measure: {uses: ./.github/workflows/called.yml}}"})
    run = repo.run(pull, status="in_progress")
    run.jobs = {"python (3.12) / measure": "one", "python (3.13) / measure": "two"}
    names = [(await steps(run=run.id, RUNNER_NAME=name)).outputs["name"] for name in ("one", "two")]
    assert names == ["bench-python-3.12-measure", "bench-python-3.13-measure"]

    blind = {"run": run.id, "permissions": {"contents": "read"}}
    assert "`actions: read`" in (await steps(**blind)).log
    assert (await steps({"name": "own"}, **blind)).outputs["name"] == "bench-own"


@pytest.mark.tools
async def test_only_the_large_files_that_are_read_are_fetched(steps, project, tmp_path, monkeypatch):
    git(project, "lfs", "install", "--local")
    git(project, "lfs", "track", "*.dat")
    commit(project, {"data, big/cost.dat": "100", "docs/video.dat": "never"})
    commit(project, {"data, big/cost.dat": "300"})
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    git(tmp_path, "clone", f"file://{project}", "clone")
    monkeypatch.delenv("GIT_LFS_SKIP_SMUDGE")
    monkeypatch.chdir(tmp_path / "clone")
    ended = await steps({"run": REPORT.replace("cat cost", "cat 'data, big/cost.dat'")})
    assert ended.status == 0, ended.log
    assert "failure.md" not in contents(ended.outputs["folder"])
    assert sorted(contents(".git/lfs/objects").values()) == ["100", "300"]


def test_a_submodule_with_an_ssh_address_is_fetched_from_the_server(runner, project, tmp_path, monkeypatch):
    library = tmp_path / "server/example/library"
    git(tmp_path, "init", library)
    old, _ = commit(library, {"a": ""}), commit(library, {"b": ""})
    git(project, "submodule", "add", f"file://{library}", "library")
    for revision in (old, "origin/HEAD"):
        git(project / "library", "checkout", revision)
        commit(project, {})
    git(tmp_path, "clone", "--depth=1", "--recurse-submodules", "--shallow-submodules", f"file://{project}", "clone")
    git(tmp_path / "clone/library", "remote", "set-url", "origin", "git@localhost:example/library")
    server = {"GITHUB_SERVER_URL": f"file://localhost{tmp_path}/server", "GIT_SSH_COMMAND": "false"}
    for name, value in runner.variables(("schedule", {}), **server).items():
        monkeypatch.setenv(name, value)
    fetch_base(WorkflowJob.from_environment(), tmp_path / "clone")
    assert git(tmp_path / "clone/library", "cat-file", "-t", old) == "commit"


@pytest.mark.tools
def test_the_actions_own_install_has_all_that_it_imports(tmp_path):
    subprocess.run(["bash", ROOT / "scripts/install-action", tmp_path], check=True)
    folders = ("action", "analysis", "formats", "measure", "report")
    hooks = ("hook", "plugin", "probe")  # these run in the user's Python
    files = (file for folder in folders for file in (ROOT / "bot" / folder).rglob("[!_]*.py"))
    modules = [
        ".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files if not file.stem.endswith(hooks)
    ]
    python = [tmp_path / "bin/python", "-I"]
    subprocess.run([*python, "-c", f"import bot.cli.action, {', '.join(modules)}"], check=True)
    assert "version 0." in subprocess.check_output([*python, "-m", "bot", "--version"], text=True)
