"""Profiles both sides of the benchmarks that got slower, in rounds of equal work, within a budget of time."""

import math
import random
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from bot.measure.harnesses import HARNESSES
from bot.measure.harnesses.harness import BenchmarkError, Harness
from bot.measure.harnesses.live import LiveHarness
from bot.measure.plan import Plan
from bot.measure.process.launcher import Command, CommandError, Usage, can_pin, quietest_core, summary_of
from bot.measure.profilers.native import Callgrind, Perf, Sampler
from bot.measure.profilers.node import NodeProfile
from bot.measure.profilers.profiler import Profiler, ProfilerError
from bot.measure.profilers.python import CProfile
from bot.measure.profilers.sources import Sources
from bot.measure.reach import git_diff
from bot.measure.rounds import command, turns
from bot.measure.rounds.case import Case
from bot.measure.rounds.strategy import Strategy
from bot.measure.rounds.suite import Suite, new_seed
from bot.measure.workspace.side import OUT, writes_results
from bot.model import InputError
from bot.model.profile import MAX_PROFILES, Profile, Stacks
from bot.model.words import some

STOPS = (4, 6, 9, 13, 20, 30, 45, 70, 100)  # the rounds after which it may stop
FEWEST_ROUNDS = 3
GROSS = 0.5  # a slowdown whose cause shows in a single round
SAMPLED_ROUND = 0.3  # seconds of the slower side's calls, without the profiler

# From a benchmark's name and the profiles of base and head, whether they explain its regression.
Explained: TypeAlias = Callable[[str, Profile, Profile], bool]


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Profiled:
    profiles: list[Profile]
    warnings: list[str]


def profile(
    plan: Plan, strategy: Strategy, slowdowns: Mapping[str, float], explained: Explained, say: Callable[[str], None]
) -> Profiled:
    """`slowdowns` has the worst benchmark first. What goes wrong becomes a warning."""
    if writes_results(plan.command):
        advice = f"--harness can profile these tools: {', '.join(HARNESSES)}."
        return Profiled([], [f"Nothing was profiled: a command with {OUT} chooses its own work. {advice}"])
    deadline, names = time.monotonic() + plan.profile_budget, list(slowdowns)[:MAX_PROFILES]
    profiles: list[Profile] = []
    failures = {f"only the worst {MAX_PROFILES} are": list(slowdowns)[MAX_PROFILES:]}  # by what went wrong
    with ExitStack() as stack:
        if isinstance(strategy, Suite):  # one start-up serves them all
            stack.enter_context(strategy.round([strategy.cases[name] for name in names], new_seed()))
        for index, name in enumerate(names):
            # The worst get the most, and what one doesn't use is left for the next.
            seconds = (deadline - time.monotonic()) / min(len(names) - index, 3)
            try:
                if seconds <= 0:
                    raise OutOfTimeError
                say(f"Profiling {name}")
                profiling = _Profiling(plan, strategy, name, deadline)
                profiles += profiling.run(time.monotonic() + seconds, slowdowns[name], explained)
            except OutOfTimeError:
                why = f"the {plan.profile_budget:g} s for profiling ran out. Raise --profile-budget"
                failures.setdefault(why, []).append(name)
            except (ProfilerError, InputError, OSError) as error:
                failures.setdefault(summary_of(error).removesuffix("."), []).append(name)
    return Profiled(profiles, [f"{_subject(each)} not profiled: {why}." for why, each in failures.items() if each])


def _subject(names: Sequence[str]) -> str:
    return f"{some(names, 1)} {'was' if len(names) == 1 else 'were'}"


class _Profiling:
    """The profiling of one benchmark."""

    def __init__(self, plan: Plan, strategy: Strategy, name: str, deadline: float) -> None:
        self._plan, self._name, self._deadline = plan, name, deadline
        self._sides = strategy.pair.sides
        self._sources = [Sources(side.copy, side.folder) for side in self._sides]
        self._folders = [side.scratch / "profile" for side in self._sides]
        self._case = strategy.cases[name] if isinstance(strategy, Suite) else None
        self._equal_work = not isinstance(strategy, Suite) or strategy.head.equal_work
        self._changes_native_code = isinstance(strategy, Suite) and bool(strategy.layout_allowance)
        if self._case:
            one_core = self._case.pace.one_core
            self._calls = max(math.ceil(SAMPLED_ROUND / max(self._case.pace.call, self._case.long_call)), 1)
        else:
            [usage] = self._run({1: self._sides[1].command()}, watch=True)
            one_core, self._command_seconds = strategy.mode == "duet" or not command.describe(usage.readings), usage.cpu
        self._one_core = one_core and can_pin()

    def run(self, until: float, slowdown: float, explained: Explained) -> tuple[Profile, Profile]:
        if not (case := self._case):
            return self._rounds(until, slowdown, explained)
        case.begin()
        try:
            return self._rounds(until, slowdown, explained)
        finally:
            case.end()

    def _rounds(self, until: float, slowdown: float, explained: Explained) -> tuple[Profile, Profile]:
        started = time.monotonic()
        profiler, first = self._first_round()
        rounds, diff = [first], git_diff.of_head(self._plan, self._sides[1].copy)
        fewest = 1 if slowdown >= GROSS else FEWEST_ROUNDS
        most = 1 if profiler.repeats_exactly and self._equal_work else self._most_rounds()
        if self._changes_native_code and isinstance(profiler, CProfile):  # it can't see inside an extension
            most = min(most, FEWEST_ROUNDS * 4)
        while True:
            no_time = time.monotonic() + (time.monotonic() - started) / len(rounds) > until
            last = len(rounds) >= most or (no_time and len(rounds) >= fewest)
            if last or len(rounds) in STOPS:
                base, head = (self._merged(profiler, side) for side in zip(*rounds, strict=True))
                base, head = replace(base, is_base=True), diff.marked(head)
                if last or explained(self._name, base, head):
                    return base, head
            try:
                rounds.append(self._round(profiler))
            except OutOfTimeError:
                if len(rounds) < fewest:
                    raise
                most = len(rounds)

    def _most_rounds(self) -> int:
        calls = self._case.pace.most_calls if self._case else None
        return min(STOPS[-1], calls or STOPS[-1])

    def _merged(self, profiler: Profiler, rounds: Sequence[Stacks]) -> Profile:
        return Profile.of(self._name, profiler.name, rounds, sample=profiler.sample, equal_work=self._equal_work)

    def _first_round(self) -> tuple[Profiler, list[Stacks]]:
        """Try each profiler that may suit, until one sees the benchmark."""
        problems = []
        for profiler in self._profilers():
            try:
                stacks = self._round(profiler)
            except ProfilerError as error:
                problems.append(str(error))
                continue
            # A command may use Python or Node only to start another program.
            is_guess = not self._case and isinstance(profiler, CProfile | NodeProfile)
            if all(any(frame.own or not is_guess for stack in side for frame in stack) for side in stacks):
                return profiler, stacks
        raise ProfilerError("; ".join(problems) or "no profiler saw it run. docs/measuring.md says what each needs")

    def _profilers(self) -> Iterator[Profiler]:
        if self._case:
            yield from self._working(self._case).sides[1].profilers(self._case.pace)
            return
        yield from (CProfile(waits=not self._one_core), NodeProfile())
        fits = 2 * Callgrind.SLOWER * self._command_seconds < (self._deadline - time.monotonic()) / 2
        samplers = Perf(), Sampler(one_thread=False)
        yield from (Callgrind(), *samplers) if fits else (*samplers, Callgrind())

    def _round(self, profiler: Profiler) -> list[Stacks]:
        if time.monotonic() >= self._deadline:
            raise OutOfTimeError
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        if self._case and isinstance(self._case.sides[0], LiveHarness):
            self._take_turns(self._case, profiler)
        else:
            self._run_commands(profiler)
        try:
            found = [profiler.read(*each) for each in zip(self._folders, self._sources, strict=True)]
            return [*map(self._for_equal_calls, self._case.sides, found)] if self._case else found
        except (OSError, EOFError, ValueError, LookupError, BenchmarkError) as error:
            raise ProfilerError(f"what {profiler.name} wrote can't be read (let the program end by itself)") from error

    def _for_equal_calls(self, side: Harness, stacks: Stacks) -> Stacks:
        factor = self._calls / side.calls_made(self._name, self._calls)
        return {stack: cost * factor for stack, cost in stacks.items()}

    def _take_turns(self, case: Case, profiler: Profiler) -> None:
        """A live program profiles one turn."""
        pace, folders = case.pace, dict(zip(case.sides, map(Path, self._folders), strict=True))
        calls = 1 if pace.most_calls is not None else math.ceil(profiler.live_round / pace.call)
        options = {"core": quietest_core() if can_pin() else None, "stay": self._one_core and not pace.waits}

        def take(side: object) -> None:
            assert isinstance(side, LiveHarness)
            side.call(case.name, calls, profile=str(folders[side]), by_clock=not profiler.counts_cpu, **options)

        case.on_each_side(take, together=bool(options["stay"]) and calls * pace.call > turns.DUET_TURN / 4)
        self._working(case)

    def _working(self, case: Case) -> Case:
        if len(case.sides) < 2:
            raise ProfilerError(next(iter(case.failures.values()), "it did not run again"))
        return case

    def _run_commands(self, profiler: Profiler) -> None:
        """If they can, the sides share one core, so that both meet the same changes in the machine's speed."""
        commands = [profiler.attached(*each) for each in zip(self._commands(), self._folders, strict=True)]
        try:
            if self._one_core and profiler.counts_cpu:
                self._run({index: replace(each, core=quietest_core()) for index, each in enumerate(commands)})
            else:
                for index in random.sample(range(2), 2):
                    self._run({index: commands[index]})
        except CommandError as error:
            raise ProfilerError(f"under {profiler.name} it {error.ending} (try it so by hand)") from error

    def _commands(self) -> list[Command]:
        seed = new_seed()
        if not (case := self._case):
            commands = (side.command() for side in self._sides)
            return [replace(each, environment={"PYTHONHASHSEED": str(seed), **each.environment}) for each in commands]
        return [side.alone(self._name, case.pace, self._calls, seed) for side in case.sides]

    def _run(self, commands: Mapping[int, Command], *, watch: bool = False) -> list[Usage]:
        """At the same time. The keys are indexes of sides."""
        if (left := self._deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        launchers = {self._sides[index].launcher: each for index, each in commands.items()}
        with ExitStack() as stack:
            for launcher, each in launchers.items():
                launcher.prepare(replace(each, timeout=left), watch=watch)
                launcher.start()
                stack.callback(launcher.stop)
            try:
                return [launcher.finish(each.title) for launcher, each in launchers.items()]
            except CommandError as error:
                if time.monotonic() >= self._deadline:
                    raise OutOfTimeError from error
                raise
