"""Go's own CPU profile, a gzipped protocol buffer. The field numbers are those of pprof's profile.proto."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from bot.measure.process.launcher import Command
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.sources import Sources
from bot.model.profile import Function, Stacks

Message: TypeAlias = dict[int, list[Any]]  # by field number: integers, or bytes

_SAMPLE, _LOCATION, _FUNCTION, _STRING = 2, 4, 5, 6  # of a Profile
_ID = 1  # of a Location or a Function, and the function of a Line
_LOCATIONS, _VALUES = 1, 2  # of a Sample
_LINE = 4  # of a Location: one for each inlined call, innermost first
_NAME, _FILE, _START_LINE = 2, 4, 5  # of a Function


class GoProfile(Profiler):
    name = "Go's CPU profile"
    sample = 10e6

    def attached(self, command: Command, folder: Path) -> Command:
        program, *arguments = command.argv
        return replace(command, argv=[program, f"-test.cpuprofile={folder / 'cpu.pprof'}", *arguments])

    def read(self, folder: Path, sources: Sources) -> Stacks:
        profile = _message(gzip.decompress((folder / "cpu.pprof").read_bytes()))
        strings = [each.decode(errors="replace") for each in profile[_STRING]]
        functions = {each[_ID][0]: _function(each, strings, sources) for each in map(_message, profile[_FUNCTION])}
        locations = {
            each[_ID][0]: [functions[line[_ID][0]] for line in map(_message, each[_LINE])]
            for each in map(_message, profile[_LOCATION])
        }
        stacks: Counter[tuple[Function, ...]] = Counter()
        for sample in map(_message, profile[_SAMPLE]):
            frames = [function for location in _integers(sample[_LOCATIONS]) for function in locations[location]]
            stacks[tuple(reversed(frames))] += _integers(sample[_VALUES])[-1]
        return stacks


def _function(message: Message, strings: list[str], sources: Sources) -> Function:
    name, path = (strings[sum(message[field])] for field in (_NAME, _FILE))  # a field that is zero is left out
    name = name.removesuffix("[...]").rpartition("/")[2]
    function = sources.function(name, path, sum(message[_START_LINE]))
    return replace(function, name=name.partition(".")[2] or name) if function.own else function


def _message(data: bytes) -> Message:
    """This profile's fields are all integers, or have a length."""
    fields: Message = defaultdict(list)
    stream = iter(data)
    for tag in (integers := _varints(stream)):
        value = next(integers)
        fields[tag >> 3].append(bytes(next(stream) for _ in range(value)) if tag & 7 else value)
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
