"""A benchmark that comes again: is it a copy, an independent repeat, or another benchmark of the same name?"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from math import isclose

import numpy as np

from bot.formats.names import Name
from bot.model import Benchmark, InputError, Key


def pool(repeats: Sequence[Benchmark]) -> Benchmark:
    """One benchmark from independent repeats of it."""
    first = repeats[0]
    if len(repeats) == 1:
        return first
    for other in repeats:
        if (other.unit, other.better) != (first.unit, first.better):
            raise InputError(
                f"{first.name!r} is given in {first.unit!r} ({first.better} is better) and in {other.unit!r} "
                f"({other.better} is better). Use one unit and direction, or two names."
            )
    samples = np.concatenate([repeat.samples for repeat in repeats])
    processes = tuple(size for repeat in repeats for size in repeat.processes or (len(repeat.samples),))
    failed = sum(repeat.failed for repeat in repeats) / len(repeats)
    return replace(first, samples=samples, processes=processes, spread=None, count=None, failed=failed)


def fingerprint(benchmark: Benchmark) -> Hashable:
    """Equal for two results with exactly the same figures."""
    return benchmark.key, benchmark.spread, hash(benchmark.samples.tobytes())


def is_distinctive(benchmark: Benchmark) -> bool:
    """Whether a second measurement could hardly give the same figures. A count or a round number might."""
    samples = benchmark.samples
    if benchmark.exact:
        return False
    if benchmark.spread or samples.min() < samples.max():
        return True
    return not isclose(samples[0], float(f"{samples[0]:.7g}"), rel_tol=1e-12)


@dataclass
class Measurement:
    """The metrics that a tool reported for one benchmark at one place in the file."""

    name: Name
    repeat: bool | None  # whether an earlier one of this name is the same benchmark; None if only the order can tell
    metrics: dict[str, Benchmark] = field(default_factory=dict)


def benchmarks(measurements: Sequence[Measurement], shown: dict[Name, str]) -> tuple[list[Benchmark], list[str]]:
    """One benchmark for each name and metric, and the names that had to be numbered."""
    recurs = len({shown[each.name] for each in measurements}) < len(measurements)
    if recurs:
        measurements = _without_copies(measurements)
    places = _places([each.name for each in measurements]) if recurs else [0] * len(measurements)
    groups: dict[tuple[Name, str, int], list[Benchmark]] = defaultdict(list)
    for position, (measurement, place) in enumerate(zip(measurements, places, strict=True)):
        twin = place if measurement.repeat is None else 0 if measurement.repeat else position
        for metric, benchmark in measurement.metrics.items():
            groups[measurement.name, metric, twin].append(benchmark)

    found, numbered = [], []
    uses: dict[Key, int] = {}
    for (name, metric, _), repeats in groups.items():
        label = shown[name]
        while (count := uses.get((label, metric), 0) + 1) > 1:
            uses[label, metric] = count
            numbered.append(label)
            label = f"{label} #{count}"
        uses[label, metric] = 1
        benchmark = pool(repeats)
        if label != benchmark.name:
            benchmark = replace(benchmark, name=label, identity=(name.plain, name.qualifier))
        found.append(benchmark)
    return found, numbered


def _without_copies(measurements: Sequence[Measurement]) -> list[Measurement]:
    """A line that was printed twice counts once. Round figures may be equal by chance, unless all lines come twice."""
    contents = [(each.name, *map(fingerprint, each.metrics.values())) for each in measurements]
    all_recur = min(Counter(contents).values()) > 1
    kept: dict[Hashable, Measurement] = {}
    for position, (content, each) in enumerate(zip(contents, measurements, strict=True)):
        is_sure = all_recur or any(map(is_distinctive, each.metrics.values()))
        kept.setdefault(content if is_sure else position, each)
    return list(kept.values())


def _places(names: Sequence[Name]) -> list[int]:
    """For each name, how often it came before within the same pass through the suite.

    In `a b a b` and `a a b b` every name has repeats. In `a x b x` there are two benchmarks called `x`.
    """
    one_pass = names[: _period(names)]
    if len(set(Counter(one_pass).values())) == 1:
        return [0] * len(names)
    seen: Counter[Name] = Counter()
    places = []
    for name in one_pass:
        places.append(seen[name])
        seen[name] += 1
    return [places[position % len(one_pass)] for position in range(len(names))]


def _period(items: Sequence[object]) -> int:
    """After how many items the sequence starts again, in linear time (the Knuth-Morris-Pratt prefix function)."""
    borders = [0]
    for item in items[1:]:
        length = borders[-1]
        while length and item != items[length]:
            length = borders[length - 1]
        borders.append(length + (item == items[length]))
    return len(items) - borders[-1]
