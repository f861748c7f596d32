"""What the machine added to each benchmark, estimated from the other benchmarks of the same run.

Benchmarks move together because they share a CPU, a disk or a cache. So each one's move from run to run is regressed
on the moves of the others.
"""

import numpy as np

from bot.analysis.forecast import weights
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Mask
from bot.model import Samples

FEWEST_BENCHMARKS = 4  # with fewer, a change in one of them would shift their median
MOST_OWN_MOVE = 3  # typical sizes; so that a real change in one benchmark can't excuse another, or be blamed on it
RIDGE = 20  # in squared typical sizes: about ten runs' worth of evidence that benchmarks are unrelated
WINDOW = 50  # the regression learns from at least this many earlier runs, and at most twice as many


def machine_effect(levels: Samples, timed: Mask) -> Samples:
    """One value for each run and benchmark. Only its differences between runs mean anything."""
    moves, size = nan_arrays.by_blocks(_moves, np.where(timed, levels, np.nan))
    common = common_to(moves)

    def standardised(moves: Samples, size: Samples) -> list[Samples]:
        own = moves - common
        limit = MOST_OWN_MOVE * weights.typical_size(own)
        return [nan_arrays.filled((common + np.clip(own, -limit, limit)) / size)]

    (scores,) = nan_arrays.by_blocks(standardised, moves, size)
    predicted = [
        _from_the_others(scores[max(start - WINDOW, 0) : start + WINDOW], min(start, WINDOW))
        for start in range(0, len(scores), WINDOW)
    ]
    return nan_arrays.running_total(nan_arrays.filled(np.vstack(predicted) * size))


def _moves(levels: Samples) -> tuple[Samples, Samples]:
    """From each run to the next, and their typical size."""
    moves = levels - weights.previous(levels)
    # A count that no tool marked as one seldom moves, and says nothing about the machine.
    if (moves == 0).any():
        moves[weights.earlier_mean(np.sign(np.abs(moves))) < 1 / 2] = np.nan
    return moves, weights.typical_size(moves)


def common_to(changes: Samples) -> Samples:
    """A column with each run's median change, or zero where it has too few benchmarks."""
    return np.where(nan_arrays.count(changes.T) >= FEWEST_BENCHMARKS, nan_arrays.median(changes.T), 0)[:, None]


def _from_the_others(scores: Samples, start: int) -> Samples:
    """Predict each cell from row `start` on from the rest of its row, by a ridge regression on the rows above it.

    All these regressions follow from one Cholesky factor of size runs x runs, so the cost is linear in benchmarks.
    """
    factor = np.linalg.cholesky(scores @ scores.T + RIDGE * np.eye(len(scores)))
    innovations = np.linalg.inv(factor) @ scores
    squares = innovations**2
    leverage = nan_arrays.running_total(squares)[start:] - squares[start:]
    predicted: Samples = scores[start:] - innovations[start:] * np.diag(factor)[start:, None] / (1 - leverage)
    return predicted
