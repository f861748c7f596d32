"""The steps of action.yml, one after another, without a runner to start them."""

import json

import pytest

from bot.action import inputs
from bot.cli import publish, run
from tests.action.jobs import DEFAULTS, commit, git, pull_event, rounds

REPORT = 'echo "BenchmarkParse 1000 $(cat cost) ns/op" > {out}'


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    git(tmp_path, "init", folder)
    commit(folder, {"cost": "100", ".github/benchwarden.yml": "min-change: 20%"})
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def pull(repo):
    return repo.open_pull("change")


@pytest.fixture
def action(runner, pull, project):
    async def action(**given):
        values = DEFAULTS | {"base": "HEAD~1", "run": REPORT, "rounds": "6", "profile": "false"} | given
        event, variables = pull_event(pull), {"ACTION_INPUTS": json.dumps(values)}
        prepared = await runner.step(event, "action", "prepare", **variables)
        if prepared.status:
            return prepared
        variables |= {"ACTION_FOLDER": prepared.outputs["folder"], "ACTION_BASE": prepared.outputs["base"]}
        measured = runner.offline_step(event, "action", "measure", **variables)
        print(measured.log)
        assert not measured.summary
        outcome = "failure" if measured.status else "success"
        return await runner.step(event, "action", "publish", **variables, ACTION_MEASURED=outcome)

    return action


async def test_a_pull_request_cannot_relax_its_own_thresholds(action, project, pull, runner):
    commit(project, {"cost": "150", ".github/benchwarden.yml": "min-change: 90%"})
    assert (await action()).status == 1
    assert "Parse" in (runner.folder / "benchwarden/bench-measure/report.html").read_text()

    assert "own `name`" in (await action()).log
    commit(project, {"cost": "200"})
    assert (await action(name="second")).status == 0


async def test_measuring_goes_by_a_rule_that_names_the_suite_even_beside_a_mistake(action, project, capsys):
    rule = "benchmarks: [{match: 'benchwarden/bench-measure: *', min-change: 90%}]\ncolour: red"
    commit(project, {".github/benchwarden.yml": rule})
    commit(project, {"cost": "150"})
    assert (await action()).status == 0
    assert "No slowdown found" in capsys.readouterr().out  # what the step that measures came to


async def test_the_measured_code_gets_neither_the_token_nor_the_runners_files(action, project, tmp_path):
    commit(project, {"notes": ""})
    assert (await action(setup=f"env > {tmp_path}/seen", rounds="2")).status == 0
    seen = {line.partition("=")[0] for line in (tmp_path / "seen").read_text().splitlines()}
    assert "GITHUB_SHA" in seen
    assert not seen & {"GITHUB_TOKEN", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"}


async def test_a_head_that_fails_to_build_is_reported_without_its_output(action, project, pull):
    commit(project, {"broken": "hunter2"})
    ended = await action(setup="if cat broken; then exit 3; fi", **{"fail-on": "never"})
    assert (ended.status, ended.outputs["verdict"]) == (2, "undecided")
    assert "set-up of head failed" in pull.comments[0].body
    assert "hunter2" not in pull.comments[0].body


async def test_renaming_every_benchmark_fails_until_the_label_is_added(action, project, pull):
    commit(project, {"cost": "101"})
    renaming = {"run": REPORT.replace("Parse", "Parse$(cat cost)"), "rounds": "2", "profile-budget": "5"}
    assert (await action(**renaming)).status == 2
    assert "no benchmark in common" in pull.comments[0].body
    pull.add_label("accept-regression")
    ended = await action(name="again", **renaming)
    assert (ended.status, ended.outputs["verdict"]) == (0, "undecided")


async def test_without_run_it_reports_on_the_artifacts_of_other_jobs(runner, repo, pull):
    others = repo.run(pull, status="in_progress", artifacts={"bench-a": rounds(Parse=1.5)})
    variables = {"ACTION_INPUTS": json.dumps(DEFAULTS), "ACTION_FOLDER": "", "ACTION_MEASURED": "skipped"}
    assert (await runner.step(pull_event(pull), "action", "prepare", **variables)).outputs == {"reports": "true"}
    ended = await runner.step(pull_event(pull), "action", "publish", run=others.id, **variables)
    assert (ended.status, len(pull.comments)) == (1, 1)


@pytest.mark.parametrize(
    ("given", "named"),
    [({"fail-on": "always"}, "fail-on"), ({"comment": "maybe"}, "comment"), ({"run": "", "setup": "make"}, "`run`")],
)
async def test_a_bad_input_is_refused_before_measuring(action, given, named):
    ended = await action(**given)
    assert (ended.status, ended.outputs) == (2, {})
    assert named in ended.log


def test_the_inputs_cover_the_options_of_both_commands():
    def options(command):
        return {name[2:] for each in command.params for name in each.opts if name.startswith("--")}

    assert options(run.command) - DEFAULTS.keys() == {"head", "out", "config", "calibrate", "suite", "fresh"}
    assert options(publish.command) - DEFAULTS.keys() == {"html", "config", "one-shard"}
    handled = {*inputs.FOR_RUN, *inputs.FOR_PUBLISH, "run", "base", "name", "comment", "profile", "working-directory"}
    assert handled == DEFAULTS.keys()


def test_each_job_of_a_matrix_gets_an_artifact_name_of_its_own():
    assert inputs.artifact_name("measure", {"python": "3.13", "os": {"image": "a/b: c"}}) == "bench-measure-3.13-a-b-c"
    long = {inputs.artifact_name("measure", {"command": "x" * 300 + str(index)}, str(index)) for index in range(2)}
    assert [len(name) < 110 for name in long] == [True, True]
    pins = "numpy<2", "numpy<=2", "numpy>2", "numpy>=2", "numpy==2", "numpy!=2", "numpy==2.*"
    assert len({inputs.artifact_name("measure", {"pin": pin}) for pin in pins}) == len(pins)
