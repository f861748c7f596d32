"""Where one side of one benchmark spends its time or its memory, in one form for all profilers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

MAX_PROFILES = 20  # benchmarks
MAX_STACKS = 5_000
MAX_DEPTH = 128
MAX_NAME = 300  # characters of a function's name, or of its path
UPLOADED = "folded stacks"  # in place of a profiler's name
_OUTERMOST = 16  # frames that a stack keeps at its root when it is too deep

FunctionKey: TypeAlias = tuple[str, str]  # name and file; lines move from commit to commit


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    file: str = ""  # relative to the repository where it lies in it; empty if unknown
    line: int = 0  # 0 if unknown
    last_line: int = 0
    own: bool = False  # the project's code, not a library's or a built-in
    changed: bool = False  # head's diff touches it
    calls: float | None = None  # in one round, if the profiler counts them

    @property
    def key(self) -> FunctionKey:
        return self.name, self.file

    @property
    def in_repository(self) -> bool:
        return (
            self.own and self.file[:1] not in ("", "/") and self.file[1:2] != ":" and ".." not in self.file.split("/")
        )


Stacks: TypeAlias = Mapping[tuple[Function, ...], float]  # each stack's own cost; the outermost function comes first


@dataclass(frozen=True, eq=False)
class Profile:
    benchmark: str
    profiler: str
    functions: tuple[Function, ...]
    stacks: tuple[tuple[int, ...], ...]  # indexes into `functions`, outermost first
    costs: NDArray[np.float64]  # a row for each stack and a column for each round, in the profiler's unit
    sample: float = 0  # the cost of one sample; 0 if the profiler sees everything
    equal_work: bool = True  # in each round, both sides did the same work
    is_base: bool = False  # it is base's, although head's results carry it
    metric: str = "time"  # or the kind of memory whose bytes it holds

    @property
    def uploaded(self) -> bool:
        return self.profiler == UPLOADED

    @classmethod
    def of(
        cls, benchmark: str, profiler: str, rounds: Sequence[Stacks], *, sample: float = 0, equal_work: bool = True
    ) -> Profile:
        """Merge the rounds, and bring them within the limits of size and depth."""
        frames = {frame for stacks in rounds for stack in stacks for frame in stack}
        functions = _merged(frames)
        index = {function.key: number for number, function in enumerate(functions)}
        number_of = {frame: index[_clipped(frame).key] for frame in frames}
        costs: dict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0] * len(rounds))
        for column, stacks in enumerate(rounds):
            for stack, cost in stacks.items():
                if stack and cost > 0:
                    costs[_shallow([number_of[frame] for frame in stack])][column] += cost
        kept = _costliest(costs, functions)
        used = {old: new for new, old in enumerate(sorted({number for stack in kept for number in stack}))}
        return cls(
            benchmark,
            profiler,
            tuple(functions[number] for number in used),
            tuple(tuple(used[number] for number in stack) for stack in kept),
            np.array(list(kept.values())).reshape(len(kept), len(rounds)),
            sample,
            equal_work,
        )


def _clipped(function: Function) -> Function:
    if len(function.name) <= MAX_NAME and len(function.file) <= MAX_NAME:
        return function
    return replace(function, name=function.name[:MAX_NAME], file=function.file[-MAX_NAME:])


def _merged(frames: Iterable[Function]) -> list[Function]:
    """One function for each key, which spans all the lines that its frames name."""
    groups: dict[FunctionKey, list[Function]] = defaultdict(list)
    for frame in map(_clipped, frames):
        groups[frame.key].append(frame)
    return [
        replace(
            group[0],
            line=min((frame.line for frame in group if frame.line), default=0),
            last_line=max(max(frame.line, frame.last_line) for frame in group),
            calls=max((frame.calls for frame in group if frame.calls is not None), default=None),
        )
        for _, group in sorted(groups.items())
    ]


def _shallow(stack: Sequence[int]) -> tuple[int, ...]:
    """A function that calls itself appears once. A stack that is still too deep loses its middle."""
    frames = [frame for frame, _ in groupby(stack)]
    if len(frames) > MAX_DEPTH:
        del frames[_OUTERMOST : _OUTERMOST - MAX_DEPTH]
    return tuple(frames)


def _costliest(
    costs: Mapping[tuple[int, ...], list[float]], functions: Sequence[Function]
) -> dict[tuple[int, ...], list[float]]:
    """If there are too many stacks, the cheap ones keep only their innermost function and its nearest own caller."""
    ordered = sorted(costs.items(), key=lambda item: -sum(item[1]))
    if len(ordered) <= MAX_STACKS:
        return dict(ordered)
    kept = dict(ordered[: MAX_STACKS // 2])
    for stack, row in ordered[MAX_STACKS // 2 :]:
        short = _shallow([*[frame for frame in stack if functions[frame].own][-1:], stack[-1]])
        if short in kept:
            kept[short] = [old + new for old, new in zip(kept[short], row, strict=True)]
        elif len(kept) < MAX_STACKS:
            kept[short] = row
    return kept
