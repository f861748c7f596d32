"""Puts every change on one scale, positive towards worse.

A rate is put as the time that one operation takes. Half the rate is then 100% worse, as twice the time is.
"""

import math
from typing import TYPE_CHECKING, TypeAlias

from bot.analysis.result import Alert, Row
from bot.model import units
from bot.model.timeline import Track

if TYPE_CHECKING:  # the command line starts sooner without pydantic
    from bot.model.incident import StoredAlert

Measured: TypeAlias = "Row | Alert | StoredAlert | Track"


def is_speed(item: Measured) -> bool:
    return item.unit == "s" if item.better == "lower" else is_rate(item)


def is_rate(item: Measured) -> bool:
    return item.better == "higher" and units.is_rate(item.unit)


def towards_worse(item: Measured, share: float) -> float:
    """`share` is a relative change of the measured value."""
    if is_rate(item):
        return -share / (1 + share) if share > -1 else math.inf
    return share if item.better == "lower" else -share


def floor(row: Row | Track) -> float | None:
    return towards_worse(row, -row.floor) if row.floor is not None and is_rate(row) else row.floor
