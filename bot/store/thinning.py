"""Bounds the samples that are stored for a benchmark."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.model import Benchmark

MAX_SAMPLES = 1000  # for each benchmark of a run


def thinned(benchmark: Benchmark) -> Benchmark:
    """Keep evenly spaced ranks of each process, so that its median and its shape survive."""
    total = len(benchmark.samples)
    if total <= MAX_SAMPLES:
        return benchmark
    if len(benchmark.processes) == total:  # one sample a process
        return replace(thinned(replace(benchmark, processes=())), processes=(1,) * MAX_SAMPLES)
    sizes = np.array(benchmark.processes or (total,))
    starts, counts = sizes.cumsum() - sizes, np.maximum(1, sizes * MAX_SAMPLES // total)
    kept = np.zeros(total, bool)
    for size, count in dict(zip(sizes.tolist(), counts.tolist(), strict=True)).items():  # all of one size at once
        firsts = starts[sizes == size]
        order = sliding_window_view(benchmark.samples, size)[firsts].argsort()
        kept[firsts[:, None] + order[:, (np.arange(count) * 2 + 1) * size // (2 * count)]] = True
    return replace(benchmark, samples=benchmark.samples[kept], processes=benchmark.processes and tuple(counts.tolist()))
