"""The steps of action.yml. Each is a process of its own, so that the one that measures never has the token.

ACTION_INPUTS holds the Action's inputs as JSON. The outputs of `prepare` come back as ACTION_FOLDER and ACTION_BASE.
"""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from bot.action import failure, inputs, runner
from bot.cli import output, publish, run
from bot.cli.default_suite import AUTO
from bot.measure.workspace import git
from bot.model import InputError, shards

REPORT_PAGE = "report.html"
MAX_LARGE_FILES = 500  # names in one variable


@click.group(hidden=True)
def command() -> None:
    """The steps of action.yml."""
    from bot.action import base

    base.trust_checkout(Path(os.environ["RUNNER_TEMP"]))


@command.command("prepare")
def prepare_step() -> None:
    """Check the inputs, name the results, and fetch the base."""
    from bot.action import base
    from bot.action.job import WorkflowJob, caller_of

    job, given = WorkflowJob.from_environment(), _inputs()
    publish.command.make_context("publish", inputs.publish_arguments(given))  # refuses a bad input before any measuring
    if not inputs.measures(given):
        runner.set_outputs(reports="true")
        return
    matrix = json.loads(os.environ.get("ACTION_MATRIX") or "null")
    caller = caller_of(job, Path.cwd(), named=bool(given["name"]))
    own = f"{caller} {given['name'] or job.id}".strip()
    name = inputs.artifact_name(own, matrix, os.environ.get("ACTION_JOB_INDEX", ""), given["shard"])
    folder = Path(os.environ["RUNNER_TEMP"], "benchwarden", name)
    if folder.exists():
        raise InputError(f"An earlier step of this job has measured {name} already. Give each step its own `name`.")
    folder.mkdir(parents=True)
    runner.set_outputs(reports="true", name=name, folder=folder)
    with _recording_failure(folder):
        root = git.root_of(Path.cwd())
        runner.set_outputs(base=(commit := base.fetch_base(job, root, given["base"].strip())))
    if job.is_for_label:
        from bot.action import earlier_run

        asyncio.run(earlier_run.reuse(job, name, commit, folder))
    if base.holds_token(root):
        runner.annotate(
            "warning",
            "actions/checkout left the token where the measured code can read it. "
            "Give that step `persist-credentials: false`.",
        )


@command.command("measure")
def measure_step() -> None:
    """Run `benchwarden run`. It fails only if it could not measure: the verdict is for the last step to give."""
    from bot import config
    from bot.action.job import suite_name, workflow_name
    from bot.measure.rounds.folder import MANIFEST
    from bot.measure.workspace.copies import PointersRead

    folder = Path(os.environ["ACTION_FOLDER"])
    if (folder / MANIFEST).exists() and "ACTION_LARGE_FILES" not in os.environ:
        return  # an earlier run's results
    arguments = ["--base", os.environ["ACTION_BASE"], "--head", "HEAD", "--out", str(folder)]
    # By the same rules as the last step, which also names any mistake in the config.
    suite = suite_name(workflow_name(), shards.without_suffix(folder.name))
    policy = replace(config.read_config(_base_config())[0].policy, suite=suite)
    if _inputs()["run"].strip() == AUTO:  # the Action's own uv installs a Python project faster than pip does
        os.environ["PATH"] += f"{os.pathsep}{sys.prefix}/uv/bin"
    with _recording_failure(folder):
        arguments += inputs.run_arguments(_inputs())
        try:
            with runner.hidden_from_commands():
                run.command.main(arguments, "benchwarden run", standalone_mode=False, obj=policy)
        except PointersRead as error:
            if "ACTION_LARGE_FILES" in os.environ:
                raise
            runner.set_outputs(**{"large-files": json.dumps(error.names[:MAX_LARGE_FILES])})
        except SystemExit as ending:
            if ending.code not in (0, 1):
                raise
        except output.NothingInCommon:
            pass  # the last step reports this, and a label can accept it


@command.command("fetch")
def fetch_step() -> None:
    """Fetch the files of Git LFS that the measuring has missed. It then starts again."""
    from bot.action import base
    from bot.action.job import WorkflowJob

    job, names = WorkflowJob.from_environment(), json.loads(os.environ["ACTION_LARGE_FILES"])
    with _recording_failure(Path(os.environ["ACTION_FOLDER"])):
        root = git.root_of(Path.cwd())
        for commit in (os.environ["ACTION_BASE"], git.resolve(root, "HEAD")):
            base.fetch_large_files(job, root, commit, names)


@command.command("publish")
def publish_step() -> None:
    """Run `benchwarden publish`."""
    arguments = inputs.publish_arguments(_inputs())
    if os.environ.get("ACTION_BASE"):
        arguments += ["--config", str(_base_config())]
    if folder := os.environ.get("ACTION_FOLDER"):
        arguments += ["--name", Path(folder).name, "--html", str(Path(folder, REPORT_PAGE)), folder]
        if os.environ.get("ACTION_MEASURED") != "success":
            arguments += ["--jobs-result", "failure"]
    publish.command.main(arguments, "benchwarden publish", standalone_mode=False)


def _inputs() -> inputs.Inputs:
    return {name: str(value) for name, value in json.loads(os.environ["ACTION_INPUTS"]).items()}


def _base_config() -> Path:
    """A copy of the base's config, since a pull request must not set its own thresholds. Empty if it has none."""
    from bot import config

    file = Path(os.environ["ACTION_FOLDER"] + ".yml")
    found = (git.file_at(git.root_of(Path.cwd()), os.environ["ACTION_BASE"], path) for path in config.PATHS)
    file.write_bytes(next((each for each in found if each is not None), b""))
    return file


@contextmanager
def _recording_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        failure.record(folder, str(error))
        raise
    except click.ClickException as error:
        failure.record(folder, error.format_message())
        raise
