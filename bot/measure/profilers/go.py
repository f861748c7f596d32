"""Go's own profiles, which are gzipped protocol buffers. The field numbers are those of pprof's profile.proto."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from bot.measure.process.launcher import Command
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.sources import Sources
from bot.model.profile import Function, Stacks

Message: TypeAlias = dict[int, list[Any]]  # by field number: integers, or bytes

_SAMPLE, _LOCATION, _FUNCTION, _STRING = 2, 4, 5, 6  # of a Profile
_ID = 1  # of a Location or a Function, and the function of a Line
_LOCATIONS, _VALUES = 1, 2  # of a Sample
_LINE = 4  # of a Location: one for each inlined call, innermost first
_NUMBER = 2  # of a Line
_TEXTS, _START_LINE = (2, 4), 5  # of a Function: its name and file, and its first line


class Frame(NamedTuple):
    name: str
    path: str
    start: int  # the function's first line
    line: int


class Sample(NamedTuple):
    frames: list[Frame]  # outermost first
    value: int


class Pprof:
    """Only the samples that are asked for are decoded."""

    def __init__(self, file: Path) -> None:
        self._profile = _message(gzip.decompress(file.read_bytes()))
        self._frames = cache(self._decode)

    def samples(self, value: int) -> Iterator[Sample]:
        """Those in which the value at this index is not zero."""
        for sample in map(_message, self._profile[_SAMPLE]):
            if amount := _integers(sample[_VALUES])[value]:
                frames = [frame for location in _integers(sample[_LOCATIONS]) for frame in self._frames(location)]
                yield Sample(frames[::-1], amount)

    @cached_property
    def _by_id(self) -> dict[int, dict[int, bytes]]:
        """Go writes the id first, after one byte for its tag."""
        fields = (_LOCATION, _FUNCTION)
        return {field: {next(_varints(iter(each[1:]))): each for each in self._profile[field]} for field in fields}

    def _decode(self, location: int) -> list[Frame]:
        frames = []
        for line in map(_message, _message(self._by_id[_LOCATION][location])[_LINE]):
            function = _message(self._by_id[_FUNCTION][line[_ID][0]])
            # A field that is zero is left out.
            name, path = (self._profile[_STRING][sum(function[each])].decode(errors="replace") for each in _TEXTS)
            frames.append(Frame(name, path, sum(function[_START_LINE]), sum(line[_NUMBER])))
        return frames


class GoProfile(Profiler):
    name = "Go's CPU profile"
    sample = 10e6

    def attached(self, command: Command, folder: Path) -> Command:
        program, *arguments = command.argv
        return replace(command, argv=[program, f"-test.cpuprofile={folder / 'cpu.pprof'}", *arguments])

    def read(self, folder: Path, sources: Sources) -> Stacks:
        stacks: Counter[tuple[Function, ...]] = Counter()
        for frames, cost in located(Pprof(folder / "cpu.pprof").samples(-1), sources):
            stacks[tuple(function for function, _ in frames)] += cost
        return stacks


def located(samples: Iterable[Sample], sources: Sources) -> Iterator[tuple[list[tuple[Function, int]], int]]:
    """Each sample's frames as a function and a line in it, and its value."""

    @cache
    def function(name: str, path: str, start: int) -> Function:
        name = name.removesuffix("[...]").rpartition("/")[2]
        found = sources.function(name, path, start)
        return replace(found, name=name.partition(".")[2] or name) if found.own else found

    return (([(function(*frame[:3]), frame.line) for frame in frames], value) for frames, value in samples)


def _message(data: bytes) -> Message:
    """This profile's fields are all integers, or have a length."""
    fields: Message = defaultdict(list)
    stream = iter(data)
    for tag in (integers := _varints(stream)):
        value = next(integers)
        fields[tag >> 3].append(bytes(islice(stream, value)) if tag & 7 else value)
    return fields


def _integers(values: list[Any]) -> list[int]:
    """A repeated field, which may be packed."""
    return [each for value in values for each in ([value] if isinstance(value, int) else _varints(iter(value)))]


def _varints(stream: Iterator[int]) -> Iterator[int]:
    value = shift = 0
    for byte in stream:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0
