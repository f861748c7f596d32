"""`benchwarden compare`: the App's analysis, on files."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from bot.cli.options import PERCENT
from bot.model import Design, InputError, Run, Sides

if TYPE_CHECKING:
    from bot.analysis import Comparison, Policy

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
@click.option("--config", type=_INPUT, help="A benchwarden.yml. The options below override it.")
@click.option("--min-change", type=PERCENT, help="A smaller change is never a regression. [default: 3%]")
@click.option("--false-alarms", type=PERCENT, help="Share of clean reports that may raise an alarm. [default: 5%]")
@click.option(
    "--alpha",
    type=click.FloatRange(0, 0.5, min_open=True),
    help="Level of the plain t-test that is shown beside each verdict. [default: 0.05]",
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
    **thresholds: float | None,
) -> None:
    """Compare two sets of benchmark results.

    BASE and HEAD are files, folders or zips. RESULTS is one input with both sides: a table with a branch column, or the
    folder that `benchwarden run` wrote.

    Exit status: 0 nothing regressed, 1 a regression, 2 bad usage or input.
    """
    if len(inputs) not in (1, 2):
        raise click.UsageError(
            "Give BASE and HEAD, or one RESULTS with both. Put a side's files, or those of --history, into one folder."
        )
    if len(inputs) == 2 and (base_branch or head_branch):
        raise click.UsageError("--base-branch and --head-branch choose from one table. Give it as the only input.")
    if (budget := thresholds["false_alarms"]) is not None and not 0 < budget <= 0.5:
        raise click.UsageError("--false-alarms must be above 0% and at most 50%. Write 5% for one in twenty.")

    from bot.analysis import compare_suites
    from bot.formats import load_history, load_sides

    policy = _policy(config, {name: value for name, value in thresholds.items() if value is not None})
    sides = load_sides(inputs[0], base=base_branch, head=head_branch) if len(inputs) == 1 else _pair(inputs, design)
    if history:
        sides = replace(sides, history=[*load_history(history), *sides.history])
    design = design or ("separate" if history and sides.design != "paired" else sides.design)
    comparison = compare_suites({"": replace(sides, design=design)}, policy)
    _require_overlap(comparison, sides)
    _write(_render(comparison, form, everything))
    sys.exit(1 if comparison.verdict == "regressed" else 0)


def _policy(config: Path | None, overrides: dict[str, Any]) -> Policy:
    from bot.analysis import Policy

    if config is None:
        return Policy(**overrides)
    from bot.config import load_config

    return replace(load_config(config).policy, **overrides)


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


def _require_overlap(comparison: Comparison, sides: Sides) -> None:
    """Comparing nothing must not pass for finding nothing."""
    if any(row.base and row.head for row in comparison.rows):
        return
    if not comparison.rows:
        raise InputError("Nothing is left to compare. Check the config's `ignore` patterns.")
    raise InputError(
        f"Base and head have no benchmark in common, so nothing was compared.\n  Base has {_examples(sides.base)}.\n"
        f"  Head has {_examples(sides.head)}.\nCheck that both come from the same suite, with the same names and units."
    )


def _examples(runs: Sequence[Run]) -> str:
    names = {f"{each.name[:100]!r} in {each.unit[:20]!r}": None for run in runs for each in run.benchmarks}
    names |= {f"{name[:100]!r}, which failed": None for run in runs for name in run.failures}
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(list(names)[:3]) + more if names else "none"


def _render(comparison: Comparison, form: str, everything: bool) -> bytes | str:
    """Documents are UTF-8 wherever they go; only the text follows the terminal's encoding."""
    if form == "json":
        # The same JSON, but a name such as ##[error] can't command a CI runner.
        return json.dumps(comparison.to_dict()).replace("##", r"#\u0023").encode() + b"\n"
    if form == "markdown":
        from bot.report.markdown import comment

        return comment(comparison).encode()
    if form == "html":
        from bot.report.context import Context
        from bot.report.page import report_page

        return report_page(comparison, Context(), title="Benchmark comparison").encode(errors="replace")
    from bot.report.terminal import text

    if sys.stdout is None:  # closed, as by `>&-`
        return ""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return text(comparison, width=width, colour=colour, encoding=sys.stdout.encoding, everything=everything)


def _write(report: bytes | str) -> None:
    """Left to click, a failed write would exit with 1, which means a regression."""
    try:
        click.echo(report, nl=False)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"The report could not be written: {error.strerror}.") from error
