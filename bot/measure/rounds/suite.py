"""The rounds of a harness. The first traces and screens every benchmark. The others go to those that are undecided."""

import math
import random
import statistics
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from bot.measure.harnesses.harness import LAYOUT_ALLOWANCE, Harness
from bot.measure.plan import Plan
from bot.measure.process import callgrind
from bot.measure.progress import Progress
from bot.measure.reach.change import Places
from bot.measure.reach.edits import Overlay
from bot.measure.reach.survey import Reach
from bot.measure.rounds import turns
from bot.measure.rounds.case import Case, Results
from bot.measure.rounds.discovery import Discovery
from bot.measure.rounds.imports import import_times
from bot.measure.rounds.memory import MemoryWatch
from bot.measure.rounds.strategy import Strategy
from bot.measure.workspace.proof import Pair
from bot.model import Benchmark, InputError, Run, Sides
from bot.model.memory import MEMORY
from bot.model.survey import Obstacle, Survey, Trace

LARGEST_SEED = 2**31 - 1
PLAIN_CALLS = 7  # the fewest that the tools themselves make of a benchmark
# Each pair is a share of the tool's own run of the suite, and a least number of seconds.
SHARPENING = 0.3, 6  # without --budget: the time for narrowing ranges that show no sign of a regression
FOLLOWING = 1, 60  # without --budget: the time for deciding a possible regression
PROVING_ROUNDS = 3  # the budget keeps time for so many more rounds of a possible regression
CHECKING = 0.06, 1  # what each side spends on runs of ordinary length
CHECKING_BUDGET = 0.03  # and at most this share of the budget
SCREENING = 0.7  # of the budget that is left, at most
LEAST_OVERHEAD = 0.01  # seconds to set a benchmark up and to learn its pace
START_UP_SHARE = 8  # a round measures each side for at least 1/8 of the time that it took to start
FORKS = 3  # rounds from one start of a program. They share its bias, so a regression needs one round more.
SHARED_BIAS = 0.05  # a larger change is measured in fresh starts, since it may come from data that was made at import
CONFIRMING = 2  # runs of ordinary length that must contradict the short turns
PLAINLY_SLOWER = 0.1  # if all ways of measuring show this much, they differ only about the size
COUNT_MISSES = 0.25  # a count has missed a cost if the time rose by this much more, in logarithms


def new_seed() -> int:
    return random.randint(2, LARGEST_SEED)


class Suite(Strategy):
    def __init__(
        self,
        plan: Plan,
        pair: Pair,
        kind: type[Harness],
        progress: Progress,
        only: Callable[[Sequence[str]], Collection[str]] = list,
        overlay: Overlay | None = None,
    ) -> None:
        """`only` picks the benchmarks to measure from those that there are."""
        self.base, self.head = self._sides = [kind(side, plan.benchmark_timeout) for side in pair.sides]
        self._discovery = Discovery(self.base, self.head, overlay, progress.say)
        super().__init__(plan, pair)
        self.mode = "count" if plan.mode == "count" else "alternate"
        self._progress, self._only, self._overlay = progress, only, overlay
        self._is_shared = False
        self._screened = 0.0  # the seconds until the first round ended
        self._traces: dict[str, Trace] = {}
        self._imports: dict[str, Trace] = {}
        self._short_rounds: dict[str, list[int]] = {}  # of each benchmark, as indexes into `rounds`
        self._long_rounds: dict[str, list[int]] = {}  # likewise, until they alone count
        progress.say("Finding the benchmarks")
        pair.try_out(self._discover, progress.say)

    def _discover(self) -> None:
        started, self._seed = time.monotonic(), new_seed()
        base, head = self._listings = self._discovery.list_benchmarks(self._seed, self.left)
        self._starts = [time.monotonic() - started]  # what each round took before its first turn
        self._forks = 0  # the rounds since the programs were started
        self._fork(all(side.can_fork for side in self._sides) and self.mode != "count")
        listed = {side: set(listing.names) for side, listing in zip(self._sides, self._listings, strict=True)}
        part, parts = self.plan.shard or (1, 1)
        self.cases = {
            name: Case(name, [side for side in self._sides if name in listed[side]])
            for name in self._only(list(dict.fromkeys([*head.names, *base.names])))
            if zlib.crc32(name.encode(errors="replace")) % parts == part - 1
        }
        self._reach = Reach(self.pair, self.head.traced)
        self._reach.started()
        self._memory = MemoryWatch(self.head, self.started, unhurried=bool(self.plan.budget or self.plan.rounds))

    def _fork(self, forking: bool) -> None:
        for side in self._sides:
            side.forking = forking

    def finish(self) -> None:
        self._fork(False)
        for side in self._sides:
            side.rest()

    def take_round(self, names: Collection[str] | None) -> None:
        if self.rounds:
            self.rounds.append(
                self._focus([case for case in self.cases.values() if names is None or case.name in names])
            )
            return
        runs = self._screen()
        if self.pair.mend(self._progress.say):  # a benchmark imported the project only when it ran
            self.pair.try_out(self._discover, self._progress.say)
            runs = self._screen()
            self.pair.mend(self._progress.say)
        self._conclude_screen(runs[1])
        added = [*self._watch_memory(), *self._time_imports()]
        if self.mode == "count":
            self._focus([case for case in self.cases.values() if case.check])  # times, to compare the counts with
            self._progress.say("Counting instructions under valgrind")
            self.warnings.append(callgrind.BLIND)
            for side in self._sides:
                side.counting, side.timeout = True, side.timeout * callgrind.SLOWER
            runs = self._focus([case for case in self.cases.values() if not case.obstacle])
        base, head = (
            replace(run, benchmarks=run.benchmarks + more.benchmarks)
            for run, more in zip(runs, self._runs(added), strict=True)
        )
        self.rounds.append((base, head))
        self._screened = self.elapsed

    def _watch_memory(self) -> list[Results]:
        if (cases := self._memory.in_doubt(self.cases.values())) and self.left > 0:
            self._progress.say(f"Measuring again the memory of {len(cases):,} of them")
            with self.round(cases, new_seed(), afresh=True):
                self._memory.confirm(cases, self._deadline)
        self.warnings += self._memory.warnings
        return [self._memory.results(case) for case in self.cases.values()]

    def _time_imports(self) -> list[Results]:
        is_whole = self._only is list and (self.plan.shard or (1,))[0] == 1
        if not (is_whole and self.left > 0 and any(case.is_comparable for case in self.cases.values())):
            return []
        found = list(import_times(self.base, self.head, self._deadline))
        self._imports = {
            results[self.head][0].name: Trace(None if self.pair.change.has_effect else False) for results in found
        }
        return found

    def _screen(self) -> tuple[Run, Run]:
        cases, results, started = list(self.cases.values()), [], time.monotonic()
        self._announce(len(cases))
        turns_took, warned = 0.0, False
        with self.round(cases, self._seed):
            for done, case in enumerate(cases):
                if self.left <= 0:
                    break
                if done == 1:  # the first paid for the start of the session, which the others won't repeat
                    started, turns_took = time.monotonic(), 0.0
                overhead = (time.monotonic() - started - turns_took) / (done - 1) if done > 1 else LEAST_OVERHEAD
                affordable = (SCREENING * self.left / (len(cases) - done) - overhead) / 2
                seconds = min(max(affordable, turns.LEAST_SCREEN), turns.SCREEN)
                if done >= 10 and not warned and (len(cases) - done) * (overhead + 2 * seconds) > self.left:
                    warned = self._advise(len(cases), overhead)
                rest = (len(cases) - done) * (overhead + 2 * seconds)
                self._progress.status(f"Screening benchmark {done + 1:,} of {len(cases):,}, about {rest:.0f} s to go")
                results.append(self._first_turns(case, seconds))
                turns_took += 2 * seconds
        return self._runs(results)

    def _announce(self, count: int) -> None:
        seconds = count * (LEAST_OVERHEAD + 2 * turns.SCREEN)
        self._progress.say(
            f"Screening {count:,} benchmark{'' if count == 1 else 's'}, in {math.ceil(seconds)} s or more"
        )
        if count * (LEAST_OVERHEAD + 2 * turns.LEAST_SCREEN) > self.left:
            self._advise(count, LEAST_OVERHEAD)

    def _advise(self, count: int, overhead: float) -> bool:
        needed = (count * (overhead + 2 * turns.SCREEN) + 6 * self._start_up) / SCREENING
        self._progress.say(
            f"A budget of {self.plan.seconds:g} s is too short to screen them all. "
            f"Give --budget {10 * math.ceil(needed / 10)}, "
            f"or split the suite over {math.ceil(needed / self.plan.seconds)} jobs with --shard."
        )
        return True

    def _first_turns(self, case: Case, seconds: float) -> Results:
        name, traced, case.obstacle = case.name, self._reach.traced, None

        case.begin(traced=traced)
        traces = case.on_each_side(lambda side: side.trace(name, traced=traced))
        footprints = {self._sides.index(side): found for side, found in traces.items()}
        self._reach.add(name, footprints, lambda: case.on_each_side(self._later_calls(name)).get(self.head))
        closely = self._reach.reached(name) is not False
        case.try_out(closely=closely)
        if case.is_comparable:
            self._reach.by_programs(name, list(zip(self.base.programs(name), self.head.programs(name), strict=False)))
        flipped = random.random() < 0.5
        if case is not next(iter(self.cases.values())):  # whose set-up is that of the whole session
            seconds = max(seconds, min(case.set_up, self.left / len(self.cases)) / START_UP_SHARE)
        results = case.measure(seconds, self._deadline, flipped=flipped)
        # The pace of a slow call is taken from the first one, which may have been the only slow one.
        first = case.pace if case.is_comparable and not self.head.turns_reset else None
        if first and first.calls == 1 and first.most_calls is None:
            case.try_out(closely=closely)
            if case.sides and case.pace.call < first.call / 3:
                case.evidence = turns.Evidence()
                results = case.measure(seconds, self._deadline, flipped=flipped)
        self._short_rounds[name] = [0]
        self._memory.check_quickly(case, results, self._reach.reached(name), self.left)
        return self._ended(case, results)

    def _later_calls(self, name: str) -> Callable[[Harness], Places | None]:
        """Base makes the calls too, so that caches and heaps grow alike on both sides."""
        return lambda side: side.trace_later_calls(name)

    def _ended(self, case: Case, results: Results) -> Results:
        case.end()
        return {side: found for side, found in results.items() if side in case.sides}

    def _conclude_screen(self, head: Run) -> None:
        cases = self.cases.values()
        if not head.benchmarks and not any(case.obstacle for case in cases) and not self.plan.shard:
            reasons = [f"{name}: {why}" for name, why in head.failures.items()][:10]
            ending = "failed:" if reasons else "was skipped. Check the command's options."
            raise InputError("\n".join([f"On {self.head.side.name}, every benchmark {ending}", *reasons]))
        self.warnings, self._is_shared = self.pair.shared_build()
        if self._overlay:
            self.warnings += self._overlay.remarks([case.name for case in cases if case.is_comparable])
        if allowance := self.layout_allowance:
            self.warnings.append(
                f"Code layout could not be varied, and can move a time by itself, so {allowance:.0%} was allowed "
                "for it. A smaller slowdown is shown, but is no regression."
            )
        self._traces = self._reach.traces(self.cases)
        # A call that is slow enough has had a run of ordinary length already.
        open_ = [case for case in cases if case.is_comparable and self._traces[case.name].reached is not False]
        checking = min(self._share(CHECKING), CHECKING_BUDGET * self.plan.seconds)
        for directly in (True, False):
            group = [case for case in open_ if self._traces[case.name].directly is directly]
            for case in group:
                seconds = min(max(checking / len(group), turns.ORDINARY[0]), turns.ORDINARY[1])
                case.check = seconds if case.pace.call < seconds / 2 else 0
        if reached_count := sum(trace.reached is True for trace in self._traces.values()):
            self._progress.say(f"The change reaches {reached_count:,} of them")

    def _focus(self, cases: Sequence[Case]) -> tuple[Run, Run]:
        before = {case: list(case.sides) for case in cases}
        results = self._take_focus(cases)
        # A fork meets what an earlier one has left, such as a folder that a fixture has deleted.
        if self._forks > 1 and (failed := [case for case in cases if case.sides != before[case]]):
            self._fork(False)
            for case in failed:
                case.forget_failures(before[case])
            results |= self._take_focus(failed)
        return self._runs(list(results.values()))

    def _take_focus(self, cases: Sequence[Case]) -> dict[Case, Results]:
        results, started = {}, time.monotonic()
        least = self._start_up / START_UP_SHARE / max(len(cases), 1)
        ratios = (case.evidence.long if case.long_only else case.evidence.short for case in cases)
        afresh = any(abs(statistics.median(each)) > SHARED_BIAS for each in ratios if each)
        with self.round(cases, new_seed(), afresh=afresh):
            for case in cases:
                if self.left <= 0:
                    break
                case.begin()
                if case is cases[0]:
                    self._starts.append(time.monotonic() - started)
                    case.set_up = 0
                results[case] = self._ended(case, self._next_turns(case, least))
        return results

    def _next_turns(self, case: Case, least: float) -> Results:
        long = bool(case.check) and not self.head.counting
        seconds = min(
            case.check if long else max(case.evidence.seconds, least, case.set_up / START_UP_SHARE, turns.FOCUS[0]),
            max(self.left / 8, turns.SCREEN),
        )
        results = case.measure(seconds, self._deadline, flipped=bool(len(self.rounds) % 2), long=long)
        if long and case.long_only and len(case.evidence.long) == 2 * CONFIRMING:
            # The first ones were picked for standing out, and would bias the rest.
            self._drop_rounds(case, self._long_rounds[case.name])
        if not (long and case.long_only):
            (self._long_rounds if long else self._short_rounds).setdefault(case.name, []).append(len(self.rounds))
        if long and not case.long_only:
            if not case.evidence.disagrees:
                case.check = 0
                if case.evidence.long_error > turns.DUET_ERROR:  # good enough to agree, but it would blur the figure
                    return self._next_turns(case, least)
            elif len(case.evidence.long) < CONFIRMING:
                case.check = turns.ORDINARY[1]  # it may be noise, so once more
            else:
                case.long_only = True
                self._drop_rounds(case, self._short_rounds[case.name])
        return results

    def _drop_rounds(self, case: Case, indexes: Sequence[int]) -> None:
        def is_kept(each: Benchmark) -> bool:
            return each.name != case.name or (each.exact and each.metric in MEMORY)

        for index in indexes:
            base, head = (replace(run, benchmarks=tuple(filter(is_kept, run.benchmarks))) for run in self.rounds[index])
            self.rounds[index] = base, head

    @contextmanager
    def round(self, cases: Sequence[Case], seed: int, *, afresh: bool = False) -> Iterator[None]:
        names = {side: [case.name for case in cases if side in case.sides] for side in self._sides}
        self._forks += 1
        is_kept = not afresh and self._forks <= FORKS and all(side.has_kept(names[side]) for side in names)
        if self._forks > 1 and not is_kept:  # the first round is served by the programs that listed the benchmarks
            self._forks = 1
            for side in self._sides:
                side.rest()
                side.side.files.move_programs(side.side.launcher.programs)
        with ExitStack() as stack:
            for side in self._sides:
                stack.enter_context(side.round(names[side], seed))
            yield

    def _runs(self, results: Sequence[Results]) -> tuple[Run, Run]:
        base, head = (
            Run(
                tuple(each for found in results for each in found.get(side, ())),
                listing.failures
                | {name: case.failures[side] for name, case in self.cases.items() if side in case.failures},
            )
            for side, listing in zip(self._sides, self._listings, strict=True)
        )
        # The analysis reports head's failures. Without this, what failed on base would just look new.
        warnings = [f"{name} failed on base: {why}" for name, why in base.failures.items() if name not in head.failures]
        return replace(base, warnings=tuple(warnings)), head

    def sides(self) -> Sides:
        base, head = zip(*self.rounds, strict=True)
        traces = {
            name: replace(trace, obstacle=self._obstacle(self.cases[name]) or trace.obstacle)
            for name, trace in self._traces.items()
        }
        begun = [name for name, case in self.cases.items() if self.head in case.sides]
        survey = Survey(traces | self._imports, self._reach.not_benchmarked(begun), self.plan.shard)
        return Sides(base, head, "paired", layout_allowance=self.layout_allowance, survey=survey)

    def _obstacle(self, case: Case) -> Obstacle | None:
        if self._is_shared:
            return "shared-build"
        if case.obstacle:
            return case.obstacle
        if self._overlay and self._overlay.edits.affects(case.name) and self.head in case.sides:
            failed_with_it = self.base in case.failures and self._overlay.had(case.name)
            if failed_with_it or (case.is_comparable and not self._overlay.active):
                return "edited"
        if self.mode == "count":
            return "unsteady" if self._count_missed(case) else None
        if case.is_comparable and case.check and not case.evidence.long and self._traces[case.name].directly:
            return "out-of-time"  # short turns alone can't clear it
        disputed = case.is_comparable and self._is_disputed(case)
        return "unsteady" if disputed and min(*case.evidence.short, *case.evidence.long) < PLAINLY_SLOWER else None

    def _count_missed(self, case: Case) -> bool:
        counts = [run.levels.get((case.name, "instructions")) for run in self.rounds[0]]
        timed = case.evidence.long or case.evidence.short
        counted = math.log(counts[1] / counts[0]) if counts[0] and counts[1] else math.inf
        return bool(timed) and counted < min(timed[0] - COUNT_MISSES, PLAINLY_SLOWER)

    @property
    def layout_allowance(self) -> float:
        if self.mode == "count":
            return 0.0
        return max(LAYOUT_ALLOWANCE * self._reach.moves_extensions, *(side.layout_allowance for side in self._sides))

    def worth_measuring(self, undecided: Mapping[str, bool] | None) -> list[str]:
        """What may be a regression comes first. The others get the time that is left, the cheapest first.

        While one that the change reaches may be a regression, those that it doesn't reach wait.
        """
        usable = [case for case in self.cases.values() if case.is_comparable and self._obstacle(case) != "edited"]
        if self._is_shared or undecided is None:
            return [case.name for case in usable if not self._is_shared]
        pressing = [case for case in usable if undecided.get(case.name) or self._is_disputed(case)]
        if not self.plan.budget and self.elapsed > max(self._share(FOLLOWING), self._screened + FOLLOWING[1]):
            pressing = []
        wanted = {case.name for case in pressing}
        pressing_cost = self._start_up + sum(map(self._cost, pressing))
        left = self.left - PROVING_ROUNDS * pressing_cost * bool(pressing)
        seconds = min(left, math.inf if self.plan.budget else self._share(SHARPENING) - self.elapsed) - pressing_cost
        if any(self._traces[case.name].directly for case in pressing):
            undecided = {name: flag for name, flag in undecided.items() if self._traces.get(name, Trace(None)).directly}
        for case in sorted((case for case in usable if case.name in undecided), key=self._cost):
            if case.name not in wanted and (seconds := seconds - self._cost(case)) > 0:
                wanted.add(case.name)
        return [case.name for case in usable if case.name in wanted]

    def _is_disputed(self, case: Case) -> bool:
        return self.mode != "count" and case.evidence.disagrees and not case.long_only

    def _cost(self, case: Case) -> float:
        """The seconds of its next round."""
        return case.set_up + 2 * max(case.check or case.evidence.seconds, case.pace.call) + case.pace.call

    def _share(self, of_plain_run: tuple[float, float]) -> float:
        cases = (case for case in self.cases.values() if case.sides and case.paces)
        plain = sum(max(case.sides[-1].plain_seconds(case.name), PLAIN_CALLS * case.pace.call) for case in cases)
        share, least = of_plain_run
        return max(share * plain, least)

    @property
    def _start_up(self) -> float:
        """What a round takes before its first turn, on average."""
        return statistics.mean(self._starts[-FORKS if self.head.forking else -1 :])

    @property
    def _deadline(self) -> float:
        return self.started + self.plan.seconds

    def next_round_seconds(self) -> float:
        if not self.head.forking:
            return self._start_up + 2 * turns.SCREEN
        return max(self._starts[-FORKS:]) * (self._forks == FORKS) + 2 * turns.SCREEN
