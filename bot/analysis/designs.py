"""The three designs, each resting on the unit that really repeats."""

import numpy as np

from bot.analysis import table
from bot.analysis.evidence import Evidence, t_evidence
from bot.model import Samples


def paired(base: Samples, head: Samples, chance: float, sequential: bool) -> Evidence:
    ratios = head - base
    rounds, shift = table.count(ratios), table.mean(ratios)
    noise = np.sqrt(table.total((ratios - shift) ** 2) / (rounds - 1))
    noise = np.where(rounds > 1, noise, 0.2)
    chance = chance / 10 if sequential else chance
    return t_evidence(table.mean(base), shift, noise / np.sqrt(rounds), np.maximum(rounds - 1.0, 1), noise, chance)


def unpaired(base: Samples, head: Samples, chance: float, allowance: float) -> Evidence:
    reference, level = table.mean(base), table.mean(head)
    df = table.count(base) + table.count(head) - 2.0
    squares = table.total((base - reference) ** 2) + table.total((head - level) ** 2)
    noise = np.sqrt((squares + allowance**2 / (1 + df)) / (df + 1))
    error = noise * np.sqrt(1 / table.count(base) + 1 / table.count(head))
    return t_evidence(reference, level - reference, error, df + 6, noise, chance)
