"""A branch over time: from a suite's history to its alerts, incidents and timeline. Pure: no I/O."""

from bot.history.trend import track

__all__ = ["track"]
