"""The scale on which benchmarks are judged: relative, and with worse always upwards."""

from dataclasses import dataclass

import numpy as np

from bot.analysis import table
from bot.analysis.table import Mask
from bot.model import Samples


@dataclass(frozen=True)
class Scale:
    """Logarithms, since noise multiplies. A benchmark that touches zero is in multiples of its usual size instead."""

    sign: Samples
    logarithmic: Mask
    size: Samples

    @classmethod
    def fit(cls, before: Samples, after: Samples, sign: Samples) -> "Scale":
        size = table.highest(np.abs(before))
        size = np.where(size > 0, size, table.highest(np.abs(after)))
        touches_zero = (before <= 0).any(axis=0) | (after <= 0).any(axis=0)
        return cls(sign, ~touches_zero, np.where(size > 0, size, 1))

    def forward(self, values: Samples) -> Samples:
        relative = values / self.size
        return self.sign * np.where(self.logarithmic, np.log(relative), relative)

    def back(self, scaled: Samples) -> Samples:
        relative = self.sign * scaled
        return self.size * np.where(self.logarithmic, np.exp(relative), relative)
