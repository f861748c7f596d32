"""Benchmarks that err together, say because they share a disk or a cache, tell on each other."""

import numpy as np

from bot.analysis.history.weights import HALF_LIFE
from bot.analysis.stats import nan_arrays
from bot.model import Samples

LIMIT = 3  # typical sizes; all that one benchmark can excuse in another, so that a shared regression stays visible
RIDGE = 20  # in squared typical sizes: about five runs' worth of evidence that benchmarks are unrelated


def explained(errors: Samples, usual: Samples, learned: int) -> Samples:
    """The part of each error that the other errors of its run predict.

    It is a ridge regression of each benchmark on all others over the first `learned` runs, each of which is left out
    of its own fit. All those fits follow from one inverse of size runs x runs, so the cost is linear in benchmarks.
    """
    scores = nan_arrays.filled(nan_arrays.clip(errors / usual, LIMIT))
    weights = np.exp2((np.arange(learned)[:, None] + 1 - learned) / HALF_LIFE / 2)
    earlier, later = scores[:learned] * weights, scores[learned:]
    inverse = np.linalg.inv(earlier @ earlier.T + RIDGE * np.eye(learned))
    solved = inverse @ earlier
    unshared = 1 - (earlier * solved).sum(axis=0)
    left_earlier = solved / (np.diag(inverse)[:, None] * unshared + solved**2) / weights
    left_later = (later - later @ earlier.T @ solved) / unshared
    predicted = scores - np.vstack([left_earlier, left_later])
    # Where benchmarks are unrelated the fit only adds noise, so it is trusted as far as it has come true.
    came_true = (predicted * scores)[:learned].sum() / ((predicted**2)[:learned].sum() + 1)
    part: Samples = np.clip(came_true, 0, 1) * predicted * usual
    return part
