"""`benchwarden compare`: the App's analysis, on files."""

import gc
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import click

from bot.analysis import compare_suites
from bot.analysis.decision import decide
from bot.cli import options, output
from bot.formats import load, load_history, load_sides
from bot.model import Design, InputError, Sides
from bot.report.markdown.comment import comment


@click.command()
@click.argument("inputs", nargs=-1, type=options.EXISTING_PATH, metavar="BASE HEAD | RESULTS")
@click.option(
    "--design",
    type=click.Choice(get_args(Design), case_sensitive=False),
    help="How the sides were measured: in alternating rounds, on one machine, or in different CI jobs. "
    "[default: same-machine; separate with --history; paired for what `run` wrote]",
)
@click.option(
    "--history",
    multiple=True,
    type=options.EXISTING_PATH,
    help="Earlier runs of the base branch, oldest first. Repeatable.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json", "html"], case_sensitive=False),
    default="text",
    show_default=True,
)
@click.option("--all", "everything", is_flag=True, help="List every benchmark, with its floor, bootstrap and t-test.")
@options.fail_on_option
@options.config_option
@options.suite_option
@options.min_change_option
@options.false_alarms_option
@click.option(
    "--alpha",
    type=click.FloatRange(0, 0.5, min_open=True),
    help="Level of the textbook t-test that is shown beside each verdict. [default: 0.05]",
)
@click.option("--base-branch", metavar="NAME", help="The base's branch in RESULTS. [default: main or master]")
@click.option("--head-branch", metavar="NAME", help="The head's branch in RESULTS. [default: the other one]")
def command(
    inputs: tuple[Path, ...],
    design: Design | None,
    history: tuple[Path, ...],
    form: str,
    everything: bool,
    config: Path | None,
    base_branch: str | None,
    head_branch: str | None,
    **settings: float | str | None,
) -> None:
    """Compare two sets of benchmark results.

    BASE and HEAD are files, folders or zips. RESULTS is one input with both sides: a table with a branch column, or the
    folder that `benchwarden run` wrote.

    Exit status: 0 nothing regressed, 1 a regression (or what --fail-on names), 2 bad usage or input.
    """
    gc.set_threshold(50_000)  # comparing makes many objects but few cycles, so frequent collections waste time
    if len(inputs) not in (1, 2):
        raise click.UsageError(
            "Give BASE and HEAD, or one RESULTS with both. Put a side's files, or those of --history, into one folder."
        )
    if len(inputs) == 2 and (base_branch or head_branch):
        raise click.UsageError("--base-branch and --head-branch choose from one table. Give it as the only input.")

    policy = options.policy_from(config, settings)
    sides = load_sides(inputs[0], base=base_branch, head=head_branch) if len(inputs) == 1 else _pair(inputs, design)
    if history:
        sides = replace(sides, history=[*load_history(history, like=sides.base[-1]), *sides.history])
    design = design or ("separate" if history and sides.design != "paired" else sides.design)
    if any(profile.uploaded for run in sides.head for profile in run.profiles):
        from bot.measure.reach import git_diff

        sides = git_diff.marked(sides, Path.cwd())
    comparison = compare_suites({"": replace(sides, design=design)}, policy)
    output.require_overlap(comparison, sides)
    decision = decide(comparison)
    if form == "json":
        output.write(output.as_json(decision.to_dict() | comparison.to_dict()))
    elif form == "markdown":
        output.write(comment(comparison).encode())
    elif form == "html":
        output.write(output.as_html(comparison, sides))
    else:
        output.write(output.as_text(comparison, everything=everything))
    sys.exit(decision.exit_status)


def _pair(paths: Sequence[Path], design: Design | None) -> Sides:
    if design != "paired":
        return Sides([load(paths[0])], [load(paths[1])])
    base, head = (load_history([path]) for path in paths)
    if len(base) != len(head) or len(base) < 2:
        raise InputError(
            f"--design paired needs the same number of rounds on each side, and at least two, but BASE has {len(base)} "
            f"and HEAD has {len(head)}. Give two folders with one result file a round, or use `benchwarden run`."
        )
    return Sides(base, head, "paired")
