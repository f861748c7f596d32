"""What a harness learns about a suite besides its figures: what the change reaches, and what could not be measured."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self, TypeAlias, get_args

from bot.model.errors import InputError
from bot.model.profile import MAX_NAME, Function

# Why a benchmark's figures can't show that it is not slower. bot/analysis/reasons.py has the words for each.
Obstacle: TypeAlias = Literal[
    "edited", "generator", "first-call", "unsteady", "out-of-time", "own-tool-only", "shared-build"
]
Shard: TypeAlias = tuple[int, int]  # which part of a suite, from 1 on, and of how many

MAX_FUNCTIONS = 10_000  # changed functions in the whole survey
MAX_CHANGED = 20  # changed functions that are kept for one benchmark
MAX_SHARDS = 256  # as many jobs as a matrix can have


@dataclass(frozen=True, slots=True)
class Trace:
    """How the change affects one benchmark."""

    reached: bool | None = None  # whether the change reaches it; None if that isn't known
    changed: tuple[Function, ...] = ()  # the changed functions that it runs
    obstacle: Obstacle | None = None
    in_set_up: bool = False  # the change reaches only its fixtures, and none of the calls that are timed

    @property
    def directly(self) -> bool:
        return bool(self.reached) and not self.in_set_up


@dataclass(frozen=True)
class Survey:
    traces: Mapping[str, Trace]  # by benchmark
    not_benchmarked: tuple[Function, ...] | None = None  # changed functions that none runs; None if that isn't known
    shard: Shard | None = None
    merged_from: tuple[Shard, ...] = ()

    @property
    def shards(self) -> tuple[Shard, ...]:
        return (self.shard,) if self.shard else self.merged_from

    def with_functions(self, change: Callable[[Function], Function]) -> Self:
        traces = {name: replace(each, changed=(*map(change, each.changed),)) for name, each in self.traces.items()}
        return replace(
            self, traces=traces, not_benchmarked=self.not_benchmarked and (*map(change, self.not_benchmarked),)
        )

    def to_dict(self) -> dict[str, Any]:
        every = [*(self.not_benchmarked or ()), *(each for trace in self.traces.values() for each in trace.changed)]
        index = {function: number for number, function in enumerate(dict.fromkeys(every))}
        return {
            "functions": [describe(function) for function in index],
            "benchmarks": {
                name: asdict(replace(each, changed=())) | {"changed": [*map(index.get, each.changed)]}
                for name, each in self.traces.items()
            },
            "not_benchmarked": None if self.not_benchmarked is None else [*map(index.get, self.not_benchmarked)],
            "shard": self.shard,
            "merged_from": self.merged_from,
        }

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        """The data is untrusted. A wrong shape raises a LookupError, TypeError or the like."""
        functions = [_function(each) for each in data["functions"][:MAX_FUNCTIONS]]
        traces = {
            _text(name): Trace(
                None if each["reached"] is None else bool(each["reached"]),
                tuple(functions[number] for number in each["changed"][:MAX_CHANGED]),
                _obstacle(each["obstacle"]),
                bool(each["in_set_up"]),
            )
            for name, each in data["benchmarks"].items()
        }
        unused = data["not_benchmarked"]
        not_benchmarked = None if unused is None else tuple(functions[number] for number in unused[:MAX_FUNCTIONS])
        merged_from = tuple(_shard(*each) for each in data.get("merged_from", ())[: 2 * MAX_SHARDS])
        return cls(traces, not_benchmarked, _shard(*data["shard"]) if data["shard"] else None, merged_from)


def describe(function: Function) -> dict[str, Any]:
    return {"function": function.name, "file": function.file, "line": function.line}


def _function(data: Any) -> Function:
    name, file, line = _text(data["function"])[:MAX_NAME], _text(data["file"])[-MAX_NAME:], int(data["line"])
    return Function(name, file, min(max(line, 0), 10**9), own=True, changed=True)


def _obstacle(code: Any) -> Obstacle | None:
    if code is not None and code not in get_args(Obstacle):
        raise InputError("a newer `benchwarden run` wrote it. Upgrade Benchwarden to read it.")
    obstacle: Obstacle | None = code
    return obstacle


def _shard(part: Any, parts: Any) -> Shard:
    if not 1 <= int(part) <= int(parts) <= MAX_SHARDS:
        raise InputError(f'its "shard" must be a part and a number of parts, from 1 to {MAX_SHARDS}.')
    return int(part), int(parts)


def _text(value: str) -> str:
    return value.encode(errors="replace").decode()
