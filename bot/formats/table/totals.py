"""Rows that only add up the others, as a spreadsheet's last one often does."""

import math
import re
from collections import defaultdict
from itertools import product

import numpy as np

from bot.model import Samples

_NAME = re.compile(r"(?:(.{1,200}) )?(?:totals?|totale|subtotal|sum|summe|gesamt|(?:gesamt)?ergebnis):?", re.IGNORECASE)
_ROUNDING = 0.001

Job = tuple[str, str, str]  # branch, commit and id


def is_named(name: str) -> bool:
    """Like `Total`, `Grand total` or `parse total`. A benchmark may be called that too."""
    return bool(_NAME.fullmatch(name))


def is_sum(total: float, added: float) -> bool:
    return math.isclose(total, added, rel_tol=_ROUNDING)


def among(groups: list[tuple[str, Job, Samples]]) -> list[int]:
    """Takes each group's name, job and values. A total has one row, and sums its table, its job or one benchmark."""
    names = {name: match[1] for name in {each[0] for each in groups} if (match := _NAME.fullmatch(name))}
    sums: dict[tuple[str | None, Job | None], float] = defaultdict(float)
    rows: dict[tuple[str | None, Job | None], int] = defaultdict(int)
    for name, job, values in groups if names else ():
        for key in () if name in names else ((None, None), (None, job), (name, None), (name, job)):
            sums[key] += float(np.nansum(values))
            rows[key] += len(values)
    return [
        at
        for at, (name, job, values) in enumerate(groups)
        if name in names
        and len(values) == 1
        and values[0] > 0
        and any(rows[key] > 1 and is_sum(values[0], sums[key]) for key in product((None, names[name]), (None, job)))
    ]
