"""Results that add nothing to an input: stale ones, copies, and the same run in a less detailed format."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from posixpath import splitext
from typing import NamedTuple

from bot.formats.repeats import fingerprint, is_distinctive
from bot.formats.results import Part
from bot.model import Benchmark
from bot.model.words import some

_DAY = 86_400
_STALE = 2 * _DAY  # far longer than a job takes
ROUNDING = 0.01  # how far a printed figure may lie from the exact one
_NEAREST = 200  # the most results of about one value whose names are compared
_WORD = re.compile(r"\w\w+|\d")  # JMH shortens packages to one letter
_VALUE = attrgetter("value")


def without_stale(parts: Sequence[Part]) -> tuple[list[Part], list[str]]:
    """A cache or a reused folder may hold results of earlier jobs. Returns the fresh parts, and any warning."""
    # A copy or a download gives all files a new time, so the two kinds of time are never compared with each other.
    stale = _much_older({part: part.measured for part in parts if part.measured})
    stale |= _much_older({part: part.modified for part in parts if part.modified and part not in stale})
    if not stale:
        return list(parts), []
    first, age = next(iter(stale.items()))
    named = some([ascii(first.path[-200:] or "one set")], 1, total=len(stale))
    return [part for part in parts if part not in stale], [
        f"Stale results were left out: {named}, {age / _DAY:,.0f} days older "
        "than the newest. Empty the results folder before measuring, and keep it out of any cache."
    ]


def _much_older(times: Mapping[Part, float]) -> dict[Part, float]:
    """The age of each part that is far older than the newest of its tool."""
    newest: dict[str, float] = defaultdict(float)
    for part, time in times.items():
        newest[part.tool] = max(newest[part.tool], time)
    return {part: age for part, time in times.items() if (age := newest[part.tool] - time) > _STALE}


def without_copies(parts: Sequence[Part], variants: Mapping[Part, Hashable]) -> list[Part]:
    """Results that were saved twice count once. Of two such files, keep the one with more metrics."""
    kept: dict[Hashable, Part] = {}
    for part in parts:
        timed = [each for each in part.run.benchmarks if not each.exact]
        distinctive = [each for each in timed if part.one_sample or is_distinctive(each)]
        # Round figures may be equal by chance, so they show a copy only within one variant.
        content = (*map(fingerprint, distinctive),) or (timed and (variants[part], *map(fingerprint, timed)))
        identity = (content, part.setting, part.place) if content else part
        if identity not in kept or len(part.run.benchmarks) > len(kept[identity].run.benchmarks):
            kept[identity] = part
    return list(kept.values())


def richest_formats(parts: Sequence[Part]) -> list[Part]:
    """If one run comes in several formats of its tool, keep the most detailed."""
    kept: dict[Part, Part] = {}
    for tool, rank in sorted({(part.tool, part.rank) for part in parts}):
        richer = _Index([part for part in parts if part.tool == tool and part.rank < rank])
        for part in parts:
            if (part.tool, part.rank) == (tool, rank) and (rest := richer.unseen(part)):
                kept[part] = rest
    return [kept[part] for part in parts if part in kept]


class _Entry(NamedTuple):
    value: float
    words: set[str]
    stem: str


class _Index:
    """Finds results by their value. A poorer format may give the mean or the median, and a shorter name."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._names = {each.name for part in parts for each in part.run.benchmarks}
        self._sizes = {len(_leading(part)) for part in parts}
        entries = (
            _Entry(value, _words(each), _stem(part))
            for part in parts
            for each in _leading(part)
            for value in (each.median, float(each.samples.mean()))
        )
        self._entries = sorted(entries, key=_VALUE)

    def unseen(self, part: Part) -> Part | None:
        """The part without the results that the index has. If it has half or fewer, the part is another run."""
        leading = _leading(part) if self._entries else []
        seen = {each.name for each in leading if self._has(each, _stem(part))}
        if 2 * len(seen) <= len(leading):
            return part
        rest = tuple(each for each in part.run.benchmarks if each.name not in seen and each.name not in self._names)
        # If a richer file has as many benchmarks, the rest are in it too, but were rounded too much to be found.
        if not rest or len(leading) in self._sizes:
            return None
        return replace(part, run=replace(part.run, benchmarks=rest))

    def _has(self, benchmark: Benchmark, stem: str) -> bool:
        low = bisect_left(self._entries, benchmark.median * (1 - ROUNDING), key=_VALUE)
        high = bisect_right(self._entries, benchmark.median * (1 + ROUNDING), key=_VALUE)
        words = _words(benchmark)
        return any(words <= each.words or stem == each.stem for each in self._entries[low : min(high, low + _NEAREST)])


def _leading(part: Part) -> list[Benchmark]:
    """The first metric of each benchmark."""
    return list({each.name: each for each in reversed(part.run.benchmarks)}.values())


def _words(benchmark: Benchmark) -> set[str]:
    return set(_WORD.findall(benchmark.identity[0] if benchmark.identity else benchmark.name))


def _stem(part: Part) -> str:
    """BenchmarkDotNet's formats may share no word of a name, but `X-report.csv` lies beside `X-report-full.json`."""
    return splitext(part.path)[0].lower().partition("-report")[0]
