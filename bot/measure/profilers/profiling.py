"""Profiles both sides of the benchmarks that got slower, in rounds of equal work, within a budget of time."""

import math
import random
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TypeAlias

from bot.measure.plan import Plan
from bot.measure.process.launcher import Command, CommandError, Usage, can_pin, quietest_core
from bot.measure.profilers.go import GoProfile
from bot.measure.profilers.native import Callgrind, Perf
from bot.measure.profilers.node import NodeProfile
from bot.measure.profilers.profiler import Profiler, ProfilerError
from bot.measure.profilers.python import CProfile
from bot.measure.profilers.sources import Sources
from bot.measure.reach import changes
from bot.measure.rounds import duet
from bot.measure.rounds.measurement import MeasuredPair
from bot.measure.rounds.suite import LARGEST_SEED
from bot.measure.workspace.side import OUT, writes_results
from bot.model import InputError
from bot.model.profile import MAX_PROFILES, Profile, Stacks

LOOKS = (6, 9, 13, 20, 30, 45, 70, 100)  # the rounds after which it may stop
FEWEST_ROUNDS = 3
PYTEST_ROUND, SAMPLED_ROUND = 0.1, 0.5  # seconds of a benchmark's calls, without the profiler
_UNEQUAL_WORK = ("google-benchmark", "criterion")  # they choose the number of iterations themselves

# From a benchmark's name and the profiles of base and head, whether they explain its regression.
Explained: TypeAlias = Callable[[str, Profile, Profile], bool]


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Profiled:
    profiles: list[Profile]
    warnings: list[str]


def profile(
    plan: Plan, measured: MeasuredPair, names: Sequence[str], explained: Explained, say: Callable[[str], None]
) -> Profiled:
    """`names` are the benchmarks, worst first. What goes wrong becomes a warning."""
    if writes_results(plan.command):
        return Profiled([], [f"Nothing was profiled: a command with {OUT} chooses its own work. Use --harness."])
    deadline = time.monotonic() + plan.profile_budget
    profiles: list[Profile] = []
    failures: dict[str, list[str]] = {}  # the benchmarks, by what went wrong
    for index, name in enumerate(names):
        # The worst get the most, and what one doesn't use is left for the next.
        seconds = (deadline - time.monotonic()) / min(len(names) - index, 3)
        try:
            if index >= MAX_PROFILES:
                raise ProfilerError(f"only the worst {MAX_PROFILES} are")
            if seconds <= 0:
                raise OutOfTimeError
            say(f"Profiling {name}")
            profiles += _Profiling(plan, measured, name, deadline).run(time.monotonic() + seconds, explained)
        except OutOfTimeError:
            why = f"the {plan.profile_budget:g} s for profiling ran out. Raise --profile-budget"
            failures.setdefault(why, []).append(name)
        except (ProfilerError, InputError, OSError) as error:
            failures.setdefault(str(error).partition("\n")[0].removesuffix("."), []).append(name)
    return Profiled(profiles, [f"{_subject(failed)} not profiled: {why}." for why, failed in failures.items()])


def _subject(names: Sequence[str]) -> str:
    return f"{names[0]} was" if len(names) == 1 else f"{names[0]} and {len(names) - 1} more were"


class _Profiling:
    """Of one benchmark."""

    def __init__(self, plan: Plan, measured: MeasuredPair, name: str, deadline: float) -> None:
        self._plan, self._name, self._deadline = plan, name, deadline
        self._method, self._sides = measured.method, measured.pair.sides
        self._sources = [Sources(side.relocation.copy, side.folder) for side in self._sides]
        self._equal_work = plan.harness not in _UNEQUAL_WORK
        if suite := self._method.suite:
            one_core = all(harness.paces[name].one_core for harness in (suite.base, suite.head))
        else:
            [usage] = self._run({1: self._sides[1].command()}, watch=True)
            one_core, self._command_seconds = self._method.mode == "duet" or not duet.describe(usage.looks), usage.cpu
        self._one_core = one_core and can_pin()

    def run(self, until: float, explained: Explained) -> tuple[Profile, Profile]:
        profiler, first = self._first_round()
        rounds, diff = [first], None
        exact = profiler.repeats_exactly and self._equal_work
        while True:
            started = time.monotonic()
            try:
                if not exact:
                    rounds.append(self._round(profiler))
            except OutOfTimeError:
                if len(rounds) < FEWEST_ROUNDS:
                    raise
            no_time = 2 * time.monotonic() - started > until and len(rounds) >= FEWEST_ROUNDS
            last = exact or no_time or len(rounds) == LOOKS[-1]
            if last or len(rounds) in LOOKS:
                base, head = (self._merged(profiler, side) for side in zip(*rounds, strict=True))
                diff = diff or changes.of_head(self._plan, self._sources[1].copy)
                base, head = replace(base, is_base=True), diff.marked(head)
                if last or explained(self._name, base, head):
                    return base, head

    def _merged(self, profiler: Profiler, rounds: Sequence[Stacks]) -> Profile:
        return Profile.of(self._name, profiler.name, rounds, sample=profiler.sample, equal_work=self._equal_work)

    def _first_round(self) -> tuple[Profiler, list[Stacks]]:
        """Try each profiler that may suit, until one sees the benchmark."""
        problems = []
        for profiler in self._profilers():
            counted_cpu = profiler.counts_cpu
            try:
                stacks = self._round(profiler)
                if profiler.counts_cpu != counted_cpu:  # it has found that the benchmark waits
                    stacks = self._round(profiler)
            except ProfilerError as error:
                problems.append(str(error))
                continue
            # The Python or Node of a command may be only a launcher's.
            is_guess = not self._plan.harness and isinstance(profiler, CProfile | NodeProfile)
            if all(any(frame.own or not is_guess for stack in side for frame in stack) for side in stacks):
                return profiler, stacks
        raise ProfilerError("; ".join(problems) or "no profiler saw it run. docs/profiles.md lists what each needs")

    def _profilers(self) -> Iterator[Profiler]:
        if self._plan.harness == "pytest":
            yield CProfile(whole_process=False)
        elif self._plan.harness == "go":
            yield GoProfile()
        elif self._plan.harness:
            yield from (Perf(), Callgrind())
        else:
            yield from (CProfile(whole_process=True, waits=not self._one_core), NodeProfile())
            fits = 2 * Callgrind.SLOWER * self._command_seconds < (self._deadline - time.monotonic()) / 2
            yield from (Callgrind(), Perf()) if fits else (Perf(), Callgrind())

    def _round(self, profiler: Profiler) -> list[Stacks]:
        """If they can, the sides share one core, so that both meet the same changes in the machine's speed."""
        folders = [side.scratch / "profile" for side in self._sides]
        commands = []
        for command, folder in zip(self._commands(), folders, strict=True):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            commands.append(profiler.attached(command, folder))
        try:
            if self._one_core and profiler.counts_cpu:
                self._run({index: replace(each, core=quietest_core()) for index, each in enumerate(commands)})
            else:
                for index in random.sample(range(2), 2):
                    self._run({index: commands[index]})
        except CommandError as error:
            raise ProfilerError(f"under {profiler.name} it {error.ending} (try it so by hand)") from error
        try:
            return [profiler.read(folder, sources) for folder, sources in zip(folders, self._sources, strict=True)]
        except (OSError, EOFError, ValueError, LookupError) as error:
            raise ProfilerError(f"what {profiler.name} wrote can't be read (let the program end by itself)") from error

    def _commands(self) -> Iterator[Command]:
        seed = random.randint(2, LARGEST_SEED)
        if not (suite := self._method.suite):
            for command in (side.command() for side in self._sides):
                yield replace(command, environment={"PYTHONHASHSEED": str(seed), **command.environment})
            return
        pace = suite.base.paces[self._name]
        seconds = PYTEST_ROUND if self._plan.harness == "pytest" else SAMPLED_ROUND
        iterations = math.ceil(pace.iterations * seconds / pace.seconds) if pace.repeats else 1
        for harness in (suite.base, suite.head):
            yield harness.alone(self._name, iterations, seed)

    def _run(self, commands: Mapping[int, Command], *, watch: bool = False) -> list[Usage]:
        """At the same time. The keys are indexes of sides."""
        if (left := self._deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        launchers = {self._sides[index].launcher: command for index, command in commands.items()}
        with ExitStack() as stack:
            for launcher, command in launchers.items():
                launcher.prepare(replace(command, timeout=left), watch=watch)
                launcher.start()
                stack.callback(launcher.stop)
            try:
                return [launcher.finish(command.title) for launcher, command in launchers.items()]
            except CommandError as error:
                if time.monotonic() >= self._deadline:
                    raise OutOfTimeError from error
                raise
