"""`benchwarden compare`: the App's analysis, on files."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import click

from bot.cli import output
from bot.cli.options import fail_on_option, false_alarms_option, min_change_option, policy_from, suite_option
from bot.model import Design, InputError, Sides

_INPUT = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("inputs", nargs=-1, type=_INPUT, metavar="BASE HEAD | RESULTS")
@click.option(
    "--design",
    type=click.Choice(get_args(Design), case_sensitive=False),
    help="How the sides were measured: in alternating rounds, on one machine, or in different CI jobs. "
    "[default: same-machine; separate with --history; paired for what `run` wrote]",
)
@click.option(
    "--history", multiple=True, type=_INPUT, help="Earlier runs of the base branch, oldest first. Repeatable."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json", "html"], case_sensitive=False),
    default="text",
    show_default=True,
)
@click.option("--all", "everything", is_flag=True, help="List every benchmark, with its floor, bootstrap and t-test.")
@fail_on_option
@click.option("--config", type=_INPUT, help="A benchwarden.yml. The options below override it.")
@suite_option
@min_change_option
@false_alarms_option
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
    gc.set_threshold(50_000)  # it makes many objects and hardly a cycle, so collecting often only costs time
    if len(inputs) not in (1, 2):
        raise click.UsageError(
            "Give BASE and HEAD, or one RESULTS with both. Put a side's files, or those of --history, into one folder."
        )
    if len(inputs) == 2 and (base_branch or head_branch):
        raise click.UsageError("--base-branch and --head-branch choose from one table. Give it as the only input.")

    from bot.analysis import compare_suites
    from bot.formats import load_history, load_sides

    policy = policy_from(config, settings)
    sides = load_sides(inputs[0], base=base_branch, head=head_branch) if len(inputs) == 1 else _pair(inputs, design)
    if history:
        sides = replace(sides, history=[*load_history(history, like=sides.base[-1]), *sides.history])
    design = design or ("separate" if history and sides.design != "paired" else sides.design)
    if any(profile.uploaded for run in sides.head for profile in run.profiles):
        from bot.measure.reach import git_diff

        sides = git_diff.marked(sides, Path.cwd())
    comparison = compare_suites({"": replace(sides, design=design)}, policy)
    output.require_overlap(comparison, sides)
    output.write(output.render(comparison, form, everything, sides))
    sys.exit(output.exit_status(comparison))


def _pair(paths: Sequence[Path], design: Design | None) -> Sides:
    from bot.formats import load, load_history

    if design != "paired":
        return Sides([load(paths[0])], [load(paths[1])])
    base, head = (load_history([path]) for path in paths)
    if len(base) != len(head) or len(base) < 2:
        raise InputError(
            f"--design paired needs the same number of rounds on each side, and at least two, but BASE has {len(base)} "
            f"and HEAD has {len(head)}. Give two folders with one result file a round, or use `benchwarden run`."
        )
    return Sides(base, head, "paired")
