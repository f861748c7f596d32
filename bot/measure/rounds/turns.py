"""The arithmetic of turns: how long and how many they are, and the one value a side that a round keeps of them."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bot.measure.harnesses.harness import Pace
from bot.model import Benchmark, Samples

# Each process has a speed of its own, from its addresses and hash seed, which only more rounds can average out. But
# starting a round costs about a second. So a round takes this long on each side, shared among the benchmarks:
ROUND_SECONDS = 0.36
BENCHMARK_SECONDS = 0.04, 0.15  # the least and the most that one of them gets
EFFORT = 0.4, 3  # and the factors by which its noise may change that
FEWEST_ROUNDS = 4  # that say something about its noise
FEWEST_TURNS = 4
TURNS_A_PROCESS = 6  # where a new one is cheap
SLOW_TURN_SECONDS = 0.25  # one such turn is enough for a round, and needs no warm-up
# With a fixed length, a periodic cost such as a garbage collection could always fall just inside one side's turns.
STRETCH = 0.75, 1.25
UNDISTURBED = 0.02  # a pair of turns that is this much slower than the best counts half
TRIMMED = 0.3  # of the weight, at each end of the ratios


@dataclass(frozen=True)
class Schedule:
    """The turns of one benchmark in one round."""

    pace: Pace
    warm_up: int  # in each process
    kept: int  # likewise
    processes: int = 1


def shares(ratios: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """Each benchmark's seconds in the next round, from its log ratios so far. The noisier ones get more.

    The direction and size of a change play no part, so this favours no verdict.
    """
    even = float(np.clip(ROUND_SECONDS / max(len(ratios), 1), *BENCHMARK_SECONDS))
    known = {name: np.array(found) for name, found in ratios.items() if len(found) >= FEWEST_ROUNDS}
    noise = {name: np.subtract(*np.percentile(found, [80, 20])) for name, found in known.items()}  # as verdicts trim
    if not any(noise.values()):
        return dict.fromkeys(ratios, even)
    usual = np.mean([*noise.values()])
    return {name: even * float(np.clip(noise.get(name, usual) / usual, *EFFORT)) for name in ratios}


def schedule(paces: Sequence[Pace], seconds: float) -> Schedule:
    """From each side's pace, and the benchmark's share of the round."""
    pace = common_pace(paces, random.uniform(*STRETCH))
    if not pace.repeats or pace.seconds >= SLOW_TURN_SECONDS:
        return Schedule(pace, 0, 1)
    processes = round(seconds / (pace.restart + (1 + TURNS_A_PROCESS) * pace.seconds))
    if processes > 1:
        return Schedule(pace, 1, TURNS_A_PROCESS, processes)
    return Schedule(pace, 1, max(math.ceil(seconds / pace.seconds), FEWEST_TURNS))


def common_pace(paces: Sequence[Pace], stretch: float = 1) -> Pace:
    """Both sides do the same work in a turn: as much as suits the slower one."""
    iterations = max(round(min(pace.iterations for pace in paces) * stretch), 1)
    seconds = max(pace.seconds * iterations / pace.iterations for pace in paces)
    return Pace(
        seconds,
        iterations,
        one_core=all(pace.one_core for pace in paces),
        waits=any(pace.waits for pace in paces),
        repeats=all(pace.repeats for pace in paces),
        restart=max(pace.restart for pace in paces),
    )


def joined(parts: Sequence[Sequence[Benchmark]]) -> list[Benchmark]:
    """The turns of several processes, one after the other."""
    samples = defaultdict(list)
    for benchmark in chain(*parts):
        samples[benchmark.key].append(benchmark.samples)
    return [replace(benchmark, samples=np.concatenate(samples[benchmark.key])) for benchmark in parts[0]]


def levels(sides: Sequence[Sequence[Benchmark]]) -> list[list[Benchmark]]:
    """Reduce the turns of each side's metrics to one value. Where two sides have a metric, their turns are paired."""
    values = [{benchmark.key: benchmark.median for benchmark in side} for side in sides]
    if len(sides) == 2:
        second = {benchmark.key: benchmark for benchmark in sides[1]}
        for first in sides[0]:
            if (other := second.get(first.key)) and _can_pair(first, other):
                values[0][first.key], values[1][first.key] = _paired(first.samples, other.samples)
    return [
        [replace(each, samples=np.array([value[each.key]]), processes=(), spread=None, count=None) for each in side]
        for side, value in zip(sides, values, strict=True)
    ]


def _can_pair(first: Benchmark, second: Benchmark) -> bool:
    positive = min(first.samples.min(), second.samples.min()) > 0
    return bool(positive) and not first.exact and len(first.samples) == len(second.samples)


def _paired(first: Samples, second: Samples) -> tuple[float, float]:
    """Two values whose ratio is the typical ratio of neighbouring turns.

    Each side's own median would be far noisier: on a machine with two speeds, the medians can fall on different ones.
    """
    ratios = np.log(second / first)
    # Other work only ever adds time, so the pairs that came nearest to both sides' best were the least disturbed.
    excess = np.log(first / first.min()) + np.log(second / second.min())
    half = math.exp(_trimmed_mean(ratios, 1 / (UNDISTURBED + excess)) / 2)
    middle = float(np.median(np.sqrt(first * second)))
    return middle / half, middle * half


def _trimmed_mean(values: Samples, weights: Samples) -> float:
    order = np.argsort(values)
    edges = np.concatenate([[0], np.cumsum(weights[order])]) / weights.sum()
    return float(np.average(values[order], weights=np.diff(np.clip(edges, TRIMMED, 1 - TRIMMED))))
