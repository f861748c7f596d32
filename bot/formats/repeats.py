"""Independent repeats of one benchmark, and how to tell them from copies."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import isclose

import numpy as np

from bot.model import Benchmark, InputError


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
    """Equal for two results with the very same figures."""
    return benchmark.key, benchmark.spread, hash(benchmark.samples.tobytes())


def is_distinctive(benchmark: Benchmark) -> bool:
    """Whether a second measurement could hardly give the same figures. A count or a round number might."""
    samples = benchmark.samples
    if benchmark.exact:
        return False
    if benchmark.spread or samples.min() < samples.max():
        return True
    return not isclose(samples[0], float(f"{samples[0]:.7g}"), rel_tol=1e-12)
