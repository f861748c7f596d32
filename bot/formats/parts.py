"""What one tool wrote into one file, and which of an input's parts only repeat or predate the others."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.formats.repeats import fingerprint, is_distinctive
from bot.formats.results import Place, Results
from bot.formats.series import moment_of
from bot.model import Benchmark, Run

_DAY = 86_400
_STALE = 2 * _DAY  # far longer than a job takes
ROUNDING = 0.01  # how far a printed figure may lie from the exact one
_NEAREST = 50  # results of about the same value whose names are compared
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True, eq=False)
class Part:
    path: str
    tool: str
    run: Run
    setting: str = ""
    one_sample: bool = False
    place: Place = field(default_factory=Place)
    stream: str = ""
    rank: int = 0
    measured: float | None = None

    @classmethod
    def of(cls, results: Results, path: str) -> "Part":
        details = results.setting, results.one_sample, results.place, results.stream, results.rank
        return cls(path, results.tool, results.run(), *details, results.measured or moment_of(path))


def without_stale(parts: Sequence[Part]) -> tuple[list[Part], list[str]]:
    """A cache or a reused folder brings along the results of earlier jobs. Gives the others, and a warning."""
    newest: dict[str, float] = defaultdict(float)
    for part in parts:
        newest[part.tool] = max(newest[part.tool], part.measured or 0)
    stale = {part: age for part in parts if part.measured and (age := newest[part.tool] - part.measured) > _STALE}
    if not stale:
        return list(parts), []
    first, age = next(iter(stale.items()))
    others = f" and {len(stale) - 1:,} more" if len(stale) > 1 else ""
    return [part for part in parts if part not in stale], [
        f"Stale results were left out: {first.path[-200:] or 'one set'!a}{others}, {age / _DAY:,.0f} days older "
        "than the newest. Empty the results folder before measuring, and keep it out of any cache."
    ]


def without_copies(parts: Sequence[Part], variants: Mapping[Part, Hashable]) -> list[Part]:
    """Results that were saved twice count once. Of two such files, keep the one with more metrics."""
    kept: dict[Hashable, Part] = {}
    for part in parts:
        timed = [each for each in part.run.benchmarks if not each.exact]
        distinctive = [each for each in timed if part.one_sample or is_distinctive(each)]
        # Round figures may agree by chance, and then they are no reason to drop another variant.
        content = (*map(fingerprint, distinctive),) or (timed and (variants[part], *map(fingerprint, timed)))
        identity = (content, part.setting, part.place) if content else part
        if identity not in kept or len(part.run.benchmarks) > len(kept[identity].run.benchmarks):
            kept[identity] = part
    return list(kept.values())


def richest_formats(parts: Sequence[Part]) -> list[Part]:
    """Of one run in several formats of its tool, keep the richest. Names may differ by format, so values decide."""
    kept: dict[Part, Part] = {}
    for tool, rank in sorted({(part.tool, part.rank) for part in parts}):
        richer = [part for part in kept.values() if part.tool == tool]
        index = _Index([each for part in richer for each in _leading(part)]) if richer else None
        for part in parts:
            if (part.tool, part.rank) == (tool, rank) and (rest := index.unseen(part) if index else part):
                kept[part] = rest
    return [kept[part] for part in parts if part in kept]


def _leading(part: Part) -> list[Benchmark]:
    """The first metric of each benchmark."""
    return list({each.name: each for each in reversed(part.run.benchmarks)}.values())


class _Index:
    """Results by their mean and their median, since another format may give either."""

    def __init__(self, benchmarks: Sequence[Benchmark]) -> None:
        self._names = {each.name for each in benchmarks}
        self._values = sorted(
            (value, each.name) for each in benchmarks for value in (each.median, float(each.samples.mean()))
        )

    def unseen(self, part: Part) -> Part | None:
        """The part without the results that are here already. Unless most of them are, it is another run."""
        leading = _leading(part)
        seen = {each.name for each in leading if any(self._alike(each))}
        if 2 * len(seen) <= len(leading):
            return part
        rest = tuple(each for each in part.run.benchmarks if each.name not in seen and each.name not in self._names)
        if not rest or len(leading) == len(self._names):
            return None
        return replace(part, run=replace(part.run, benchmarks=rest))

    def _alike(self, benchmark: Benchmark) -> Iterator[bool]:
        value, words = benchmark.median, set(_WORD.findall(benchmark.name))
        low = bisect_left(self._values, value * (1 - ROUNDING), key=lambda pair: pair[0])
        high = bisect_right(self._values, value * (1 + ROUNDING), key=lambda pair: pair[0])
        return (not words.isdisjoint(_WORD.findall(name)) for _, name in self._values[low : min(high, low + _NEAREST)])
