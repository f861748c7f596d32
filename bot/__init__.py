"""Benchwarden: says whether a change made the benchmarks worse, and by how much."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bot.analysis import Policy, Rule, compare
    from bot.formats import load
    from bot.history import track
    from bot.model import InputError, Run
    from bot.report.context import assess

__all__ = ["InputError", "Policy", "Rule", "Run", "assess", "compare", "load", "track"]

_HOMES = {"InputError": "model", "Run": "model", "assess": "report.context", "load": "formats", "track": "history"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `benchwarden --help` and the web process don't pay for the statistics.
    if name not in __all__:
        raise AttributeError(f"module 'bot' has no attribute {name!r}")
    return getattr(import_module(f"bot.{_HOMES.get(name, 'analysis')}"), name)
