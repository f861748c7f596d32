"""Profiles of memory. Under each of the project's functions is a frame for the line that it was at."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from bot.measure.profilers.sources import Sources
from bot.measure.reach.definitions import Definitions, parse
from bot.model.profile import Function, Stacks

ROOT = Function("benchmark")
LONGEST_LINE = 100  # characters


def with_lines(stacks: Iterable[tuple[Sequence[tuple[Function, int]], float]], sources: Sources) -> Stacks:
    """From the bytes of each stack, whose frames are a function and a line in it."""

    @cache
    def frames(function: Function, line: int) -> tuple[Function, ...]:
        if not (function.own and (text := sources.line(function.file, line))):
            return (function,)
        # Named by its text, so that it is the same line on both sides although it has moved.
        return function, Function(f"{function.name}: {text[:LONGEST_LINE]}", function.file, line, line)

    found: dict[tuple[Function, ...], float] = defaultdict(
        float, {(ROOT,): 1}
    )  # a side that allocates nothing still has a profile
    for stack, size in stacks:
        found[ROOT, *(frame for each in stack for frame in frames(*each))] += size
    return found


def of_python(stacks: Iterable[tuple[Sequence[tuple[str, int]], float]], sources: Sources) -> Stacks:
    """tracemalloc knows only files and lines."""

    @cache
    def definitions(path: str) -> Definitions:
        return (Path(path).is_file() and parse(path, Path(path).read_bytes())) or ()

    @cache
    def frame(path: str, line: int) -> tuple[Function, int]:
        file, own = sources.locate(path)
        around = (each for each in definitions(path) if each.is_function and each.first <= line <= each.last)
        if found := next(around, None):
            return Function(found.name, file, found.line, found.last, own), line
        return Function(Path(file).name or "<unknown>", file, line, line, own), line

    def functions(stack: Sequence[tuple[str, int]]) -> list[tuple[Function, int]]:
        """A comprehension or a closure is a part of the function around it, and has the more telling line."""
        frames = [frame(path, line or 0) for path, line in stack]
        return [each for each, inner in zip(frames, [*frames[1:], (ROOT, 0)], strict=False) if each[0] != inner[0]]

    return with_lines(((functions(stack), size) for stack, size in stacks), sources)
