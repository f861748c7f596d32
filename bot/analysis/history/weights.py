"""What each run of a table may learn from the runs above it, and never from itself or a later one."""

import numpy as np

from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Positions
from bot.model import Samples

HALF_LIFE = 30  # runs, after which a run counts for half
MOST_RUNS = 20_000  # the weights would overflow soon after
FINEST = 0.005  # relative differences under this are all alike to a typical size


class Past:
    """`known` says for each row how many of the table's first rows it may learn from."""

    def __init__(self, known: Positions) -> None:
        self.known = known
        self._weights = np.exp2(np.arange(len(known)) / HALF_LIFE)[:, None]
        self._scale = np.exp2((1 - known) / HALF_LIFE)[:, None]

    def without_latest(self) -> "Past":
        return Past(np.maximum(self.known - 1, 0))

    def _running(self, values: Samples) -> Samples:
        sums = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, out=sums[1:])
        return sums[self.known]

    def count(self, values: Samples) -> Positions:
        return self._running(np.isfinite(values).astype(float)).astype(np.intp)

    def total(self, values: Samples) -> Samples:
        """Weighted, with one for the latest run."""
        return self._running(nan_arrays.filled(values) * self._weights) * self._scale

    def mean(self, values: Samples, guess: Samples | float, runs: float) -> Samples:
        """Weighted, starting from a `guess` that counts as much as that many `runs`."""
        weight = self._running((values == values) * self._weights) * self._scale
        return (self.total(values) + runs * guess) / (weight + runs)

    def typical(self, errors: Samples) -> Samples:
        """A size of error that neither spikes nor steps can inflate: the geometric mean."""
        return np.exp(self.mean(np.log(np.abs(errors) + FINEST), -3, 0.1))
