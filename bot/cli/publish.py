"""`benchwarden publish`: report from inside a workflow, with the job's token and no server."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from bot.cli.options import fail_on_option, false_alarms_option, min_change_option, policy_from


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path))  # one that is missing is reported on
@click.option("--name", help="Tells this job's comment from those of other jobs. [default: bench-JOB]")
@click.option("--comment/--no-comment", default=True, help="Keep a comment on the pull request. [default: yes]")
@click.option("--one-shard", is_flag=True, help="Report only on the shard in FOLDER. Another job reports on the whole.")
@fail_on_option
@click.option(
    "--accept-label",
    default="accept-regression",
    show_default=True,
    help="The pull request's label that accepts its regressions.",
)
@click.option(
    "--jobs-result",
    type=click.Choice(["success", "failure", "cancelled", "skipped"]),
    default="success",
    help="How the jobs that measured ended, as `needs.JOB.result` says.",
)
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write the report page there.")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A benchwarden.yml. [default: the base branch's]",
)
@min_change_option
@false_alarms_option
def command(
    folder: Path | None,
    name: str | None,
    comment: bool,
    one_shard: bool,
    fail_on: Any,
    accept_label: str,
    jobs_result: str,
    html: Path | None,
    config: Path | None,
    **thresholds: float | None,
) -> None:
    """Report results from inside a GitHub Actions workflow.

    Writes the job summary and the pull request's comment, with GITHUB_TOKEN. FOLDER is what `benchwarden run` wrote, or
    holds several such folders. Without it, the run's artifacts are read: on `workflow_run`, the ended run's.

    Exit status: 0 nothing regressed, 1 a regression, 2 bad usage or a measurement that failed.
    """
    from bot.action.inputs import artifact_name
    from bot.action.job import WorkflowJob
    from bot.action.publish import Publication, publish

    if one_shard and not folder:
        raise click.UsageError("--one-shard needs FOLDER, which `benchwarden run --shard` wrote.")
    policy_from(None, thresholds)  # refuses a bad one
    job = WorkflowJob.from_environment()
    publication = Publication(
        folder=folder,
        page=html,
        name=name or artifact_name(job.id),
        config=config,
        thresholds={option: value for option, value in thresholds.items() if value is not None},
        fail_on=fail_on,
        comment=comment,
        label=accept_label,
        jobs_result=jobs_result,
        one_shard=one_shard,
    )
    sys.exit(asyncio.run(publish(job, publication)))
