"""Metrics that jump between two values, as a page's layout shift does when an image sometimes loads late."""

import numpy as np

from bot.analysis.result import Modes
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.welch_bootstrap import Pool

FEWEST = 6  # samples on both sides together
GAP = 0.8  # the share of the whole range that lies empty between the modes
RAREST = 0.15  # a rarer mode is a few outliers


def modes_of(base: Pool, head: Pool) -> dict[int, Modes]:
    """By position, for the benchmarks that have two."""
    pairs = enumerate(zip(base.samples, head.samples, strict=True))
    enough = {j: np.concatenate(pair) for j, pair in pairs if sum(map(len, pair)) >= FEWEST}
    positions, found = list(enough), {}
    for members, batch in nan_arrays.batches(list(enough.values())):
        ordered = np.sort(batch, axis=0)
        gaps = np.diff(ordered, axis=0)
        lower = gaps.argmax(axis=0) + 1
        apart = gaps.max(axis=0) > np.maximum(GAP * (ordered[-1] - ordered[0]), 0.05 * np.abs(ordered[-1]))
        both_common = np.minimum(lower, len(ordered) - lower) >= max(2, RAREST * len(ordered))
        for column in np.flatnonzero(apart & both_common):
            j, (low, high) = positions[members[column]], np.split(ordered[:, column], [lower[column]])
            shares = [float(np.mean(side.samples[j] >= high[0])) for side in (base, head)]
            if any(0 < share < 1 for share in shares):  # or it is a plain step from base to head
                found[j] = Modes(float(np.median(low)), float(np.median(high)), *shares)
    return found
