"""The search for the first slow commit. A commit is slow if it has over half of the slowdown between the ends."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.analysis.result import Row, is_from_harness
from bot.model.run import Range

HALF = 0.5
NARROW = 0.25  # a range of this part of the slowdown is precise enough
MOST = 0.7  # a commit with a smaller part of the slowdown is not the only one to blame


def worst(rows: Iterable[Row]) -> Row | None:
    """The regression to follow: the one whose range starts highest. A slowdown comes before more memory."""
    regressed = (row for row in rows if row.verdict == "regressed" and _worsening(row, row).low > 0)
    return max(
        regressed,
        key=lambda row: (row.gates, not is_from_harness(row), bool(row.change), _worsening(row, row).low),
        default=None,
    )


def part_of(whole: Row, row: Row) -> Range:
    """How much of the slowdown between the ends `row` shows: 0 is none of it, and 1 is all."""
    size, found = _worsening(whole, whole).estimate, _worsening(row, whole)
    return Range(found.estimate / size, found.low / size, found.high / size)


def _worsening(row: Row, whole: Row) -> Range:
    """On a scale on which steps add up: that of logarithms, unless the ends have no ratio."""
    if whole.change and row.change:
        ends = [math.log(max(1 + end, 1e-9)) for end in row.change]
    elif not whole.change and row.difference:
        ends = list(row.difference)
    else:
        return Range(0, -math.inf, math.inf)
    return Range(*ends) if row.better == "lower" else Range(-ends[0], -ends[2], -ends[1])


def is_settled(part: Range) -> bool:
    """Whether it is clear enough if the commit has more or less than half of the slowdown."""
    return part.low > HALF or part.high < HALF or part.high - part.low < NARROW


def is_step_settled(part: Range) -> bool:
    """The same for one commit against its parent, where a small step must also be distinguished from no step."""
    return part.low > HALF or part.high - part.low < NARROW


def is_spread(step: Range) -> bool:
    return step.estimate < MOST and step.high < 1


@dataclass
class Search:
    """Commits are positions from 0, the good end, to `last`, the bad one."""

    last: int
    parts: dict[int, float] = field(default_factory=dict)  # of the slowdown, in each commit that was measured
    skipped: set[int] = field(default_factory=set)

    @property
    def span(self) -> tuple[int, int]:
        """The first commit that is known to be slow, and the last one before it that is known not to be."""
        slow = min((position for position, part in self.parts.items() if part > HALF), default=self.last)
        return max((position for position in self.parts if position < slow), default=0), slow

    def next(self) -> int | None:
        fast, slow = self.span
        left = (position for position in range(fast + 1, slow) if position not in self.skipped)
        return min(left, key=lambda position: abs(2 * position - fast - slow), default=None)

    def contradicts(self, step: Range) -> bool:
        """Whether the span's ends, measured against each other, differ by less than the search had found."""
        fast, slow = self.span
        return step.high < HALF < self.parts.get(slow, 1) - self.parts.get(fast, 0)
