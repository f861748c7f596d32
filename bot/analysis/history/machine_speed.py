"""How slow each run's machine was, as the other benchmarks of that run tell it."""

from dataclasses import dataclass

import numpy as np

from bot.analysis.history.weights import Past
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Mask
from bot.model import Samples

FEWEST = 4  # benchmarks; with fewer, a change in one can't be told from a change of machine
OUTLIER = 6  # typical sizes; beyond this a benchmark has moved for reasons of its own


@dataclass(frozen=True)
class MachineSpeed:
    """One value for each run and benchmark."""

    slowness: Samples  # only its differences between runs mean anything
    loading: Samples  # how strongly the benchmark follows it

    def __getitem__(self, columns: slice) -> "MachineSpeed":
        return MachineSpeed(self.slowness[:, columns], self.loading[:, columns])


def machine_speed(levels: Samples, past: Past, timed: Mask) -> MachineSpeed:
    previous = np.maximum(past.known - 1, 0)
    moves = np.where(timed & (past.known > 0)[:, None], levels - levels[previous], np.nan)
    # A count that no tool marked as one never moves, and says nothing about the machine.
    moves[past.mean(np.sign(np.abs(moves)), 0.5, 1) < 0.15] = np.nan
    enough = nan_arrays.count(moves.T)[:, None] >= FEWEST
    if not enough.any():
        return MachineSpeed(np.zeros_like(levels), np.zeros_like(levels))
    usual = past.typical(moves)
    common = np.where(enough, nan_arrays.median_of_others(moves), 0)
    common = np.where(enough, _sharpened(common, _loading(moves, common, usual, past), moves, past), 0)
    slowness = np.cumsum(common, axis=0)[previous] + common
    return MachineSpeed(slowness, _loading(moves, common, usual, past) * timed)


def _loading(moves: Samples, common: Samples, usual: Samples, past: Past) -> Samples:
    """A robust slope of each benchmark's moves on the common ones, which starts at one."""
    weight = np.where(moves == moves, common / (np.abs(common) + usual), 0)
    tamed = nan_arrays.clip(moves, OUTLIER * np.maximum(usual, np.abs(common)))
    slope: Samples = (past.total(tamed * weight) + 0.01) / (past.total(common * weight) + 0.01)
    return np.clip(slope, 0, 2.5)


def _sharpened(common: Samples, loading: Samples, moves: Samples, past: Past) -> Samples:
    """The common move again, this time listening most to the benchmarks that have followed it best."""
    own = moves - loading * common
    usual = past.typical(own)
    weight = np.where(moves == moves, loading / usual**2 / (1 + (own / usual / 3) ** 4), 0)
    votes = nan_arrays.filled(weight * (loading * common + nan_arrays.clip(own, OUTLIER * usual)))
    say = weight * loading
    sharper: Samples = (votes.sum(axis=1, keepdims=True) - votes) / (say.sum(axis=1, keepdims=True) - say + 1e-3)
    return sharper
