"""A benchmark's samples, a run of benchmarks, and the two sides of a comparison."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, cast, get_args

import numpy as np
from numpy.typing import NDArray

from bot.model.errors import InputError
from bot.model.profile import Profile
from bot.model.survey import Survey
from bot.model.units import Better, normalise

Design: TypeAlias = Literal["paired", "same-machine", "separate"]
Samples: TypeAlias = NDArray[np.float64]
Key: TypeAlias = tuple[str, str]  # name and metric
Identity: TypeAlias = tuple[str, str, str]  # suite, name and metric
Kind: TypeAlias = Literal["step", "drift"]  # of a lasting change on a branch

MAX_ROUNDS = 1000  # of one paired measurement


class Range(NamedTuple):
    """A figure, and the ends of its 95% range."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True, eq=False)
class Benchmark:
    """One metric of one benchmark, as one job or invocation measured it."""

    name: str
    samples: Samples  # finite, never empty, in the order measured
    metric: str = "time"
    unit: str = "s"
    better: Better = "lower"
    # How many samples came from each independent process, in order. Empty when one process made them all.
    processes: tuple[int, ...] = ()
    # Where the tool kept only a summary, `samples` holds that one value and these describe what it summarised.
    spread: float | None = None  # standard deviation
    count: int | None = None
    exact: bool = False  # a count or size that ought to repeat; the analysis still checks that it does
    gates: bool = True  # False: shown, but never fails a check
    # Where `name` depends on what else was measured: the plain name, then the job or program, file, setting and tool.
    identity: tuple[str, ...] = ()
    guessed: bool = False  # nothing says which way is better, so `better` is only a guess
    work: float | None = None  # the bytes or items that one iteration handles
    failed: float = 0.0  # the share of its requests that failed

    @property
    def key(self) -> Key:
        return self.name, self.metric

    @property
    def median(self) -> float:
        if len(self.samples) == 1:
            return float(self.samples[0])
        ordered = np.sort(self.samples)  # several times quicker than np.median on short arrays
        return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


@dataclass(frozen=True, eq=False)
class Run:
    """The results of one CI job, or one invocation of a benchmark tool. No two benchmarks share a key."""

    benchmarks: tuple[Benchmark, ...]
    failures: Mapping[str, str] = field(default_factory=dict)  # benchmark name -> why it has no number
    warnings: tuple[str, ...] = ()
    cpu: str | None = None
    commit: str | None = None  # the commit that was checked out, where the results record it
    from_caller: bool = False  # a program gave the samples, so they can't be a copied or cached file
    profiles: tuple[Profile, ...] = ()

    @classmethod
    def from_samples(
        cls,
        samples: Mapping[str, Iterable[float]],
        *,
        unit: str = "s",
        better: Better | None = None,
        cpu: str | None = None,
    ) -> Run:
        """Build a run from one process's samples of each benchmark.

        The unit is converted as a file's is. Without `better`, it decides: higher for a rate, and otherwise lower.
        """
        if not isinstance(unit, str):
            raise InputError(f"unit must be text, such as 'ms' or 'ops/s', not {unit!r}.")
        known = normalise(unit)
        direction = str(better or known.better or "lower").strip().lower()
        if direction not in get_args(Better):
            raise InputError(f"better must be 'lower' or 'higher', not {better!r}.")
        better = cast(Better, direction)
        benchmarks = []
        for name, values in samples.items():
            try:
                array = np.fromiter(values, dtype=np.float64) * known.scale
            except (TypeError, ValueError):
                raise InputError(f"The samples of {name!r} must be a list of numbers.") from None
            if not len(array) or not np.isfinite(array).all():
                raise InputError(f"{name!r} needs at least one sample, and none may be NaN or infinite.")
            benchmarks.append(Benchmark(name, array, known.metric, known.name, better))
        return cls(tuple(benchmarks), cpu=cpu, from_caller=True)

    @cached_property
    def by_key(self) -> dict[Key, Benchmark]:
        return {benchmark.key: benchmark for benchmark in self.benchmarks}

    @cached_property
    def levels(self) -> dict[Key, float]:
        """Each benchmark's median."""
        return dict(zip((each.key for each in self.benchmarks), self.medians.tolist(), strict=True))

    @cached_property
    def medians(self) -> Samples:
        samples = [each.samples for each in self.benchmarks]
        if len(set(map(len, samples))) == 1 and 1 < (size := len(samples[0])) < 100:  # far quicker all at once
            ordered = np.sort(samples)
            return np.asarray(ordered[:, (size - 1) // 2] / 2 + ordered[:, size // 2] / 2)
        return np.array([each.median for each in self.benchmarks], dtype=float)

    def scaled(self, factors: Samples) -> Run:
        """With each benchmark's values multiplied by its factor."""
        return replace(self, benchmarks=tuple(map(_scaled, self.benchmarks, factors.tolist())))


def _scaled(benchmark: Benchmark, factor: float) -> Benchmark:
    if factor == 1:
        return benchmark
    return replace(benchmark, samples=benchmark.samples * factor, spread=benchmark.spread and benchmark.spread * factor)


@dataclass(frozen=True, eq=False)
class Sides:
    """Everything that one comparison rests on."""

    base: Sequence[Run]
    head: Sequence[Run]
    design: Design = "same-machine"
    history: Sequence[Run] = ()  # default-branch runs, oldest first, ending just before `base`
    sequential: bool = False  # paired rounds that went on until they were decided
    warnings: tuple[str, ...] = ()
    layout_allowance: float = 0.0  # how far code layout alone may move a timing, where the rounds couldn't vary it
    survey: Survey | None = None  # from a harness
    duet: bool = False  # the sides of a whole command ran at once on one core

    @property
    def base_commit(self) -> str | None:
        return next((run.commit for run in self.base if run.commit), None)
