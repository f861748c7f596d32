"""`benchwarden run`: measure base and head on this machine, then compare them."""

import math
import os
import re
import shlex
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from bot.analysis import Comparison, Policy, compare_suites, undecided
from bot.analysis.decision import decide
from bot.analysis.policy import FailOn
from bot.analysis.result import is_from_harness
from bot.cli import default_suite, measuring, output
from bot.cli.options import fail_on_option
from bot.formats import load_sides
from bot.measure.plan import Plan, Version, base_version, head_version
from bot.measure.workspace import git
from bot.model import InputError, Sides
from bot.model.survey import MAX_SHARDS
from bot.report.markdown.comment import comment
from bot.report.words.figures import percent, visible

CALIBRATION_ROUNDS = 30


class _Shard(click.ParamType[tuple[int, int]]):
    name = "I/N"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        found = re.fullmatch(r"\s*(\d{1,3})\s*(?:/|of)\s*(\d{1,3})\s*", value)
        if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
            self.fail(
                f"{value!r} must be a part and a number of parts, from 1/2 to {MAX_SHARDS}/{MAX_SHARDS}.", param, ctx
            )
        return int(found[1]), int(found[2])


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
@click.option(
    "--base",
    metavar="REF",
    help="What to compare with. For a branch, that is the commit where head left it. "
    "[default: the default branch; with a COMMAND on a merge commit, its first parent]",
)
@click.option("--head", metavar="REF", help="What to judge. [default: the working tree]")
@click.option(
    "--shard", type=_Shard(), help="Measure one part of a harness's suite, such as 2/4 for the second of four."
)
@click.option(
    "--profile/--no-profile",
    default=None,
    help="Profile what got slower, and name the functions. [default: only without a COMMAND]",
)
@click.option("--fresh", is_flag=True, help="Neither reuse base's build from an earlier run, nor keep it.")
@click.option("--calibrate", is_flag=True, help="Measure head against itself, and print this machine's floor.")
@measuring.options
@fail_on_option
def command(
    base: str | None,
    head: str | None,
    shard: tuple[int, int] | None,
    profile: bool | None,
    fresh: bool,
    calibrate: bool,
    fail_on: FailOn | None,
    **given: Any,
) -> None:
    """Measure base and head on this machine, and compare them.

    With no arguments, it finds the benchmarks and how to build them, and compares the working tree with the commit
    where it left the default branch.

    COMMAND runs in a copy of each side and is timed. With --harness, each of its benchmarks is measured instead. For
    another tool, put {out} where it takes the path for its results. Quoted as one word, COMMAND is given to the shell.

    \b
      benchwarden run
      benchwarden run --harness go -- go test -bench Parse ./...
      benchwarden run --base v1.4 --out bench -- python parse.py big.json

    Exit status: 0 nothing regressed, 1 a regression, 2 bad usage or a command that failed.
    """
    options = measuring.MeasuringOptions(**given)
    options.check(calibrate=calibrate)
    if calibrate and base:
        raise click.UsageError("--calibrate measures one commit against itself. Name it with --head, not --base.")
    automatic = default_suite.is_wanted(options)
    profile = automatic if profile is None else profile
    if not profile and measuring.is_given("profile_budget"):
        raise click.UsageError("--profile-budget is the time for --profile. Give both, or neither.")

    # These need Linux or macOS, so they are imported only after `check`.
    from bot.measure.process.signals import stoppable
    from bot.measure.rounds.folder import claimed
    from bot.measure.workspace.builds import cache_of

    root = git.root_of(Path.cwd())
    with stoppable(), TemporaryDirectory(prefix="benchwarden-") as unkept:
        if calibrate:
            options = replace(options, rounds=options.rounds or CALIBRATION_ROUNDS)
        page = None if calibrate or options.out else cache_of(root) / "report.html"
        options = replace(options, out=page.with_name("results")) if page else options
        folder = (options.out or Path(unkept)).resolve()
        new = head_version(root, head, folder)
        if calibrate:
            old = new
        elif automatic and not base and "GITHUB_EVENT_NAME" not in os.environ:
            old = Version(git.fork_point(root, new.sha))
        else:
            old = base_version(root, base, new)
        if automatic:
            options = default_suite.complete(options, root)
        policy = options.policy(fail_on=fail_on, min_change=0) if calibrate else options.policy(fail_on=fail_on)
        plan = replace(options.plan(root, old, new, folder), shard=shard, keep=None if fresh else cache_of(root))
        with claimed(folder):
            if page:
                page.unlink(missing_ok=True)
            repeat = _repeat(options) if options.out else None
            with default_suite.advising() if automatic else nullcontext():
                took = _measure(plan, policy, repeat, profile=profile and not calibrate)
            comparison = _analyse(plan, policy, took, page)
    if calibrate:
        output.write(_floors(comparison, options.rounds or CALIBRATION_ROUNDS))
        return
    output.write(output.as_text(comparison))
    if page:
        click.echo(f"The report, with charts: {page.as_uri()}", err=True)
    _add_job_summary(comparison)
    sys.exit(decide(comparison).exit_status)


def _measure(plan: Plan, policy: Policy, repeat: str | None, *, profile: bool) -> float:
    """Returns the seconds of the budget that it used."""
    from bot.measure.progress import Progress
    from bot.measure.rounds.measurement import measured

    with Progress(plan, visible) as progress:
        try:
            with measured(plan, lambda sides: undecided(sides, policy), progress) as done:
                took = done.strategy.elapsed
                if profile:
                    measuring.profile_regressions(plan, policy, done, progress.say)
                return took
        except OSError as error:
            raise InputError(f"The measurement could not go on: {error}") from error
        finally:
            if repeat and progress.rounds:
                progress.say(f"Rounds kept: {progress.rounds}. For every figure: {repeat}")


def _repeat(given: measuring.MeasuringOptions) -> str:
    """The `compare` command that gives the same verdicts from the saved rounds."""
    options = [f"--config={given.config}"] if given.config else []
    options += [f"--suite={given.suite}"] if given.suite else []
    options += [f"--{name.replace('_', '-')}={100 * share:g}%" for name, share in given.overrides.items()]
    return shlex.join(["benchwarden", "compare", "--all", *options, str(given.out)])


def _analyse(plan: Plan, policy: Policy, took: float, page: Path | None) -> Comparison:
    """Reads the saved files, so that `compare` is sure to give the same result."""
    sides = load_sides(plan.out)
    comparison = compare_suites({"": sides}, policy, one_shard=True)
    # With a harness, base may be from before the first benchmark was written. That is no mistake.
    if not plan.harness or any(run.benchmarks for run in sides.base):
        output.require_overlap(comparison, sides)
    if plan.harness and not plan.rounds and (advice := _longer_budget(comparison, sides, took)):
        click.echo(advice, err=True)
    if page:
        page.write_bytes(output.as_html(comparison, sides))
    return comparison


def _longer_budget(comparison: Comparison, sides: Sides, took: float) -> str | None:
    """Advice on what a larger budget would gain. A range narrows with the square root of the number of rounds."""
    names = undecided(sides, comparison.policy)
    rows = [row for row in comparison.rows if row.name in names and row.verdict in ("suspect", "inconclusive")]
    if not (count := len({row.name for row in rows if row.gates})):
        return None
    return f"Still undecided: {count}. With --budget {10 * math.ceil(4 * took / 10)}, a range would be half as wide."


def _floors(comparison: Comparison, rounds: int) -> str:
    lines = [f"The smallest worsening that {rounds} rounds on this machine catch four times in five:", ""]
    lines.append(f"{'Floor':>7}  {'Noise':>7}  Benchmark")
    for row in (row for row in comparison.rows if not is_from_harness(row)):
        floor, noise = ("-" if share is None else percent(share) for share in (row.floor, row.noise))
        lines.append(f"{floor:>7}  {noise:>7}  {visible(f'{row.name} {row.metric}')}")
    lines += ["", "Noise is that of one round. Halving a floor takes four times as many rounds."]
    lines += [f"Warning: {visible(warning)}" for warning in comparison.warnings]
    return "\n".join(lines) + "\n"


def _add_job_summary(comparison: Comparison) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(f"\n{comment(comparison)}")
    except OSError as error:
        click.echo(f"The job summary could not be written: {error.strerror}.", err=True)
