"""`benchwarden run`: measure base and head on this machine, then compare them."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, get_args

import click
from click.core import ParameterSource

from bot.cli import output
from bot.cli.options import PERCENT, fail_on_option, policy_from
from bot.measure import git
from bot.measure.harnesses import HARNESSES
from bot.measure.plan import BENCHMARK_TIMEOUT, Mode, Plan, base_version, head_version
from bot.model import MAX_ROUNDS, InputError, Run

if TYPE_CHECKING:
    from bot.analysis import Comparison, Policy
    from bot.report.state import State

CALIBRATION_ROUNDS = 30
TIMEOUT = 1800
WEEK = 7 * 24 * 3600


class _Seconds(click.ParamType[float]):
    name = "seconds"

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = click.FLOAT(value, param, ctx)
        if not 0 < seconds <= WEEK:  # unlike click's range, this refuses "nan"
            self.fail(f"{value!r} must be above zero, and at most a week.", param, ctx)
        return seconds


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--base", metavar="REF", help="What to compare with. [default: on a merge commit, its first parent]")
@click.option("--head", metavar="REF", help="What to judge. [default: the working tree]")
@click.option("--setup", metavar="CMD", help="A shell command that builds or installs, run once in each side's copy.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="The folder for the results.")
@click.option(
    "--harness",
    type=click.Choice(list(HARNESSES), case_sensitive=False),
    help="The benchmark tool that COMMAND runs. Base and head then take short turns at each of its benchmarks.",
)
@click.option(
    "--mode",
    type=click.Choice(get_args(Mode), case_sensitive=False),
    help="In turns, both at once on one core by CPU time, or by counting instructions under valgrind. [default: duet "
    "for a timed command that keeps one core busy, otherwise alternate]",
)
@click.option("--rounds", type=click.IntRange(2, MAX_ROUNDS), help="Take this many. [default: go on until decided]")
@click.option("--budget", type=_Seconds(), default=300, show_default=True, help="Stop going on after this long.")
@click.option(
    "--timeout",
    type=_Seconds(),
    help=f"Limit for any one command. [default: {TIMEOUT}, and {BENCHMARK_TIMEOUT} for one benchmark of a harness]",
)
@click.option("--calibrate", is_flag=True, help="Measure head against itself, and print this machine's floor.")
@click.option(
    "--config", type=click.Path(exists=True, path_type=Path), help="A benchwarden.yml. The options below override it."
)
@click.option("--min-change", type=PERCENT, help="A smaller change is never a regression. [default: 3%]")
@click.option("--false-alarms", type=PERCENT, help="Share of clean reports that may raise an alarm. [default: 5%]")
@fail_on_option
def command(
    words: tuple[str, ...],
    base: str | None,
    head: str | None,
    setup: str | None,
    out: Path | None,
    harness: str | None,
    mode: Mode | None,
    rounds: int | None,
    budget: float,
    timeout: float | None,
    calibrate: bool,
    config: Path | None,
    fail_on: State,
    **thresholds: float | None,
) -> None:
    """Measure base and head on this machine, and compare them.

    COMMAND runs in a copy of each side and is timed. With --harness, each of its benchmarks is measured instead. For
    another tool, put {out} where it takes the path for its results. Quoted as one word, COMMAND is given to the shell.

    \b
      benchwarden run --base main --out bench --harness pytest -- pytest benchmarks
      benchwarden run --base main --out bench --harness go -- go test -bench . ./...
      benchwarden run --base main --out bench -- python parse.py big.json

    Exit status: 0 nothing regressed, 1 a regression, 2 bad usage or a command that failed.
    """
    if os.name != "posix":
        raise InputError("`benchwarden run` needs Linux or macOS. On Windows, use WSL.")
    if calibrate and base:
        raise click.UsageError("--calibrate measures one commit against itself. Name it with --head, not --base.")
    if not calibrate and not out:
        raise click.UsageError("Give --out, the folder for the results.")
    if (rounds or calibrate) and click.get_current_context().get_parameter_source("budget") != ParameterSource.DEFAULT:
        raise click.UsageError("--budget is for going on until decided. Leave it out with --rounds or --calibrate.")
    overrides = {name: value for name, value in thresholds.items() if value is not None}
    policy = policy_from(config, overrides)
    if calibrate:
        rounds, policy = rounds or CALIBRATION_ROUNDS, replace(policy, min_change=0)

    from bot.measure.folder import claimed
    from bot.measure.signals import stoppable

    root = git.root_of(Path.cwd())
    with stoppable(), TemporaryDirectory(prefix="benchwarden-") as unkept:
        folder = (out or Path(unkept)).resolve()
        new = head_version(root, head, folder)
        old = new if calibrate else base_version(root, base, new)
        plan = Plan(
            root,
            Path.cwd().relative_to(root),
            old,
            new,
            words,
            setup,
            mode,
            rounds,
            budget,
            timeout or TIMEOUT,
            folder,
            harness,
            timeout or BENCHMARK_TIMEOUT,
        )
        with claimed(folder):
            _measure(plan, policy, _repeat(out, config, overrides) if out else None)
            comparison = _analyse(plan, policy)
    if calibrate:
        output.write(_floors(comparison, rounds or CALIBRATION_ROUNDS))
        return
    output.write(output.render(comparison, "text", everything=False))
    _add_job_summary(comparison)
    sys.exit(output.exit_status(comparison, fail_on))


def _measure(plan: Plan, policy: Policy, repeat: str | None) -> None:
    from bot import analysis
    from bot.measure.progress import Progress
    from bot.measure.rounds import measured

    def undecided(base: Sequence[Run], head: Sequence[Run], layout_allowance: float) -> set[str]:
        return analysis.undecided(base, head, policy, layout_allowance=layout_allowance)

    with Progress(plan) as progress:
        try:
            with measured(plan, undecided, progress):
                pass
        except OSError as error:
            raise InputError(f"The measurement could not go on: {error}") from error
        finally:
            if repeat and progress.rounds:
                progress.say(f"Rounds kept: {progress.rounds}. For every figure: {repeat}")


def _repeat(out: Path, config: Path | None, overrides: dict[str, float]) -> str:
    """The command that comes to the same verdicts."""
    options = [f"--config={config}"] if config else []
    options += [f"--{name.replace('_', '-')}={100 * share:g}%" for name, share in overrides.items()]
    return shlex.join(["benchwarden", "compare", "--all", *options, str(out)])


def _analyse(plan: Plan, policy: Policy) -> Comparison:
    """From the files, so that `compare` is sure to repeat it."""
    from bot.analysis import compare_suites
    from bot.formats import load_sides

    sides = load_sides(plan.out)
    comparison = compare_suites({"": sides}, policy)
    if not plan.harness or sides.base[0].benchmarks:  # a base from before the first benchmark is no mistake
        output.require_overlap(comparison, sides)
    return comparison


def _floors(comparison: Comparison, rounds: int) -> str:
    from bot.report.figures import percent, visible

    lines = [f"The smallest worsening that {rounds} rounds on this machine catch four times in five:", ""]
    lines.append(f"{'Floor':>7}  {'Noise':>7}  Benchmark")
    for row in comparison.rows:
        floor, noise = ("-" if share is None else percent(share) for share in (row.floor, row.noise))
        lines.append(f"{floor:>7}  {noise:>7}  {visible(f'{row.name} {row.metric}')}")
    lines += ["", "Noise is that of one round. Halving a floor takes four times as many rounds."]
    lines += [f"Warning: {visible(warning)}" for warning in comparison.warnings]
    return "\n".join(lines) + "\n"


def _add_job_summary(comparison: Comparison) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    from bot.report.markdown import comment

    try:
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(f"\n{comment(comparison)}")
    except OSError as error:
        click.echo(f"The job summary could not be written: {error.strerror}.", err=True)
