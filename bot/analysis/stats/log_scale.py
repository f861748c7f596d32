"""The scale on which benchmarks are judged: relative, and with worse always upwards."""

from dataclasses import dataclass

import numpy as np

from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.model import Samples

ZERO = 1e-12  # in multiples of a benchmark's size


@dataclass(frozen=True)
class Scale:
    """Logarithms, since noise multiplies. A benchmark that touches zero is in multiples of its size instead."""

    sign: Samples
    logarithmic: Mask
    size: Samples

    @classmethod
    def fit(cls, before: Samples, after: Samples, sign: Samples) -> "Scale":
        size = nan_arrays.highest(np.abs(before))
        size = np.where(size > 0, size, nan_arrays.highest(np.abs(after)))
        touches_zero = nan_arrays.highest(-np.vstack([before, after])) >= 0
        return cls(sign, ~touches_zero, np.where(size > 0, size, 1))

    @classmethod
    def fit_start(cls, levels: Samples, runs: int, sign: Samples) -> "Scale":
        """From each benchmark's first `runs` alone, so that a later run can't change an earlier alert."""
        start, has_holes = levels[:runs].copy(), nan_arrays.count(levels[:runs]) < runs
        if has_holes.any():
            start[:, has_holes] = nan_arrays.packed(levels[:, has_holes])[0][:runs]
        all_zero = ~(nan_arrays.highest(np.abs(start)) > 0)
        later, first_not_zero = levels[:, all_zero], np.full(len(sign), np.nan)
        first_not_zero[all_zero] = later[(np.abs(later) > 0).argmax(axis=0), np.arange(later.shape[1])]
        return cls.fit(start, first_not_zero[None], sign)

    def __getitem__(self, positions: list[int] | Positions) -> "Scale":
        return Scale(self.sign[positions], self.logarithmic[positions], self.size[positions])

    def forward(self, values: Samples) -> Samples:
        scaled: Samples = values / self.size
        where = bool(self.logarithmic.all()) or self.logarithmic  # without a mask, it is several times quicker
        np.log(np.maximum(scaled, ZERO, out=scaled, where=where), out=scaled, where=where)
        scaled *= self.sign
        return scaled

    def back(self, scaled: Samples) -> Samples:
        relative = np.where(self.logarithmic, np.exp(self.sign * scaled), self.sign * scaled)
        return self.size * np.where(np.abs(relative) < 2 * ZERO, 0, relative)

    def relative(self, distance: Samples, level: Samples) -> Samples:
        """A small distance near `level`, on this scale."""
        return distance / np.where(self.logarithmic, level, self.size)
