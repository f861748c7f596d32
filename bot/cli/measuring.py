"""What `run` and `bisect` share: their options, and the step from measured rounds to a comparison with causes."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_args

import click
from click.core import ParameterSource

from bot.analysis import Policy, compare_suites
from bot.analysis.causes.attach import memory_profile_for, representatives, slowdown, slower, using_more_memory
from bot.analysis.causes.attribute import attribute
from bot.cli.options import config_option, false_alarms_option, min_change_option, policy_from, suite_option
from bot.formats import load_sides
from bot.measure.harnesses import HARNESSES
from bot.measure.plan import BENCHMARK_TIMEOUT, BUDGET, PROFILE_BUDGET, Mode, Plan, Version
from bot.model import MAX_ROUNDS, InputError, Key
from bot.model.profile import MAX_PROFILES, Profile

if TYPE_CHECKING:
    from bot.measure.rounds.measurement import Measured

TIMEOUT = 1800
WEEK = 7 * 24 * 3600
EXPLAINED = 0.6  # the share of the added cost that the causes must hold for profiling to stop early

Function = TypeVar("Function", bound=Callable[..., object])


class _Seconds(click.ParamType[float]):
    name = "seconds"

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = click.FLOAT(value, param, ctx)
        if not 0 < seconds <= WEEK:  # unlike click's range, this refuses "nan"
            self.fail(f"{value!r} must be above zero, and at most a week.", param, ctx)
        return seconds


_OPTIONS = (
    click.option(
        "--setup", metavar="CMD", help="A shell command that builds or installs, run once in each side's copy."
    ),
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        help="The folder for the results. By default `run` uses ~/.cache/benchwarden, and `bisect` keeps none.",
    ),
    click.option(
        "--harness",
        type=click.Choice(list(HARNESSES), case_sensitive=False),
        help="The benchmark tool that COMMAND runs. Base and head then take short turns at each of its benchmarks.",
    ),
    click.option(
        "--mode",
        type=click.Choice(get_args(Mode), case_sensitive=False),
        help="In turns, both at once on one core by CPU time, or by counting instructions under valgrind. [default: "
        "duet for a timed command that keeps one core busy, otherwise alternate]",
    ),
    click.option("--rounds", type=click.IntRange(2, MAX_ROUNDS), help="Take this many. [default: go on until decided]"),
    click.option(
        "--budget",
        type=_Seconds(),
        help=f"The time for all that follows the set-up. [default: at most {BUDGET}, and less for a small suite]",
    ),
    click.option(
        "--timeout",
        type=_Seconds(),
        help=f"Limit for any one command. [default: {TIMEOUT}, and {BENCHMARK_TIMEOUT} for one benchmark of a harness]",
    ),
    click.option(
        "--profile-budget",
        type=_Seconds(),
        default=PROFILE_BUDGET,
        show_default=True,
        help="The extra time that profiling may take.",
    ),
    config_option,
    suite_option,
    min_change_option,
    false_alarms_option,
)


def options(function: Function) -> Function:
    """The command gets them as keywords, which make a `MeasuringOptions`."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) != ParameterSource.DEFAULT


@dataclass(frozen=True)
class MeasuringOptions:
    words: tuple[str, ...]
    setup: str | None
    out: Path | None
    harness: str | None
    mode: Mode | None
    rounds: int | None
    budget: float | None
    timeout: float | None
    profile_budget: float
    config: Path | None
    suite: str | None
    min_change: float | None
    false_alarms: float | None
    folder: Path | None = None  # where the commands run, relative to the root, if not in the current folder

    def check(self, *, calibrate: bool = False) -> None:
        if os.name != "posix":
            raise InputError("Measuring needs Linux or macOS. On Windows, use WSL.")
        if (self.rounds or calibrate) and self.budget:
            raise click.UsageError("--budget is for going on until decided. Leave it out with --rounds or --calibrate.")

    @property
    def overrides(self) -> dict[str, float]:
        thresholds = {"min_change": self.min_change, "false_alarms": self.false_alarms}
        return {name: value for name, value in thresholds.items() if value is not None}

    def policy(self, **more: object) -> Policy:
        return policy_from(self.config, {**self.overrides, "suite": self.suite, **more})

    def plan(self, root: Path, base: Version, head: Version, folder: Path) -> Plan:
        return Plan(
            root,
            self.folder or Path.cwd().relative_to(root),
            base,
            head,
            self.words,
            self.setup,
            self.mode,
            self.rounds,
            self.budget,
            self.timeout or TIMEOUT,
            folder,
            self.harness,
            self.timeout or BENCHMARK_TIMEOUT,
            self.profile_budget,
        )


def profile_regressions(plan: Plan, policy: Policy, measured: Measured, say: Callable[[str], None]) -> None:
    """Add to the folder the profiles of what its rounds show to be slower, or to take more memory."""
    rows = compare_suites({"": load_sides(plan.out)}, policy).rows
    slowdowns: dict[str, float] = {}
    for row in representatives(slower(rows)):
        slowdowns.setdefault(row.name, slowdown(row))
    sizes = [(row.name, memory_profile_for(row)) for row in representatives(using_more_memory(rows))]
    if slowdowns or sizes:
        profile_benchmarks(plan, measured, slowdowns, say, sizes)


def profile_benchmarks(
    plan: Plan, measured: Measured, slowdowns: dict[str, float], say: Callable[[str], None], sizes: Sequence[Key] = ()
) -> None:
    from bot.measure.profilers import memory, profiling
    from bot.measure.rounds import folder

    def explained(name: str, base: Profile, head: Profile) -> bool:
        attribution = attribute(base, head, slowdowns[name])
        return bool(attribution and sum(cause.share for cause in attribution.causes) >= EXPLAINED)

    started = time.monotonic()
    # Where both are wanted, memory may take half of the time.
    budget = plan.profile_budget / (2 if slowdowns else 1)
    done = [memory.profile(replace(plan, profile_budget=budget), measured.strategy, sizes, say)]
    if slowdowns:
        left = plan.profile_budget - (round(time.monotonic() - started) if sizes else 0)
        done.append(profiling.profile(replace(plan, profile_budget=left), measured.strategy, slowdowns, explained, say))
    folder.add_profiles(plan.out, [each for part in done for each in part.profiles][: 2 * MAX_PROFILES])
    warnings = [each for part in done for each in part.warnings]
    folder.finish(plan.out, replace(measured.manifest, warnings=(*measured.manifest.warnings, *warnings)))
