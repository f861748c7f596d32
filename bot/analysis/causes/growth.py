"""Whether a part of a profile grew by more than its noise.

Each function here takes costs with a row for each part and a column for each round, and the totals of those rounds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.analysis.stats import student_t
from bot.model import Samples

# Two processes that run the same code differ a little, and in the same way in every round.
LEAST_OF_WHOLE = 0.01
LEAST_OF_PART = 0.05
# Samples that follow each other are alike. Several rounds show by how much; for one round, this is assumed.
ONE_ROUND_INFLATION = 1.5


@dataclass(frozen=True, eq=False)
class Costs:
    """One side."""

    parts: Samples
    total: Samples
    sample: float

    @property
    def share(self) -> Samples:
        share: Samples = (self.parts / self.total).mean(axis=1)
        return share

    @property
    def share_variance(self) -> Samples:
        """From sampling alone: that of a binomial, with one sample added each way so that it is never zero."""
        if not self.sample:
            return np.zeros(len(self.parts))
        samples = self.total.sum() / self.sample + 2
        share = (self.parts.sum(axis=1) / self.sample + 1) / samples
        variance: Samples = share * (1 - share) / samples
        return variance


def grew_outright(base: Costs, head: Costs, chance: Samples) -> NDArray[np.bool_]:
    """Whether the part costs more. This needs equal work, and finds little if the machine's speed varies much."""
    added = (head.parts - base.parts) / ((base.total + head.total) / 2)
    return _is_large(added.mean(axis=1), base) & _is_clear(added, base, head, chance)


def grew_in_share(base: Costs, head: Costs, chance: Samples) -> NDArray[np.bool_]:
    """Whether the part's share grew. This works with any work and speed, but not for a share near 100%."""
    added = (head.share - base.share) / np.maximum(1 - head.share, LEAST_OF_WHOLE)  # if the rest stayed as it was
    return _is_large(added, base) & _is_clear(head.parts / head.total - base.parts / base.total, base, head, chance)


def _is_large(added: Samples, base: Costs) -> NDArray[np.bool_]:
    return added >= np.maximum(LEAST_OF_WHOLE, LEAST_OF_PART * base.share)


def _is_clear(differences: Samples, base: Costs, head: Costs, chance: Samples) -> NDArray[np.bool_]:
    """A one-sided paired t-test over the rounds, whose variance is at least that of the sampling."""
    rounds = differences.shape[1]
    variance = base.share_variance + head.share_variance
    if rounds == 1:
        variance, df = variance * ONE_ROUND_INFLATION**2, student_t.NORMAL
    else:
        variance, df = np.maximum(variance, differences.var(axis=1, ddof=1) / rounds), rounds - 1
    clear: NDArray[np.bool_] = differences.mean(axis=1) > student_t.critical(chance, df) * np.sqrt(variance)
    return clear
