"""What was measured: runs, benchmarks and their samples."""

from bot.model.errors import InputError, NoResults
from bot.model.run import MAX_ROUNDS, Benchmark, Design, Identity, Key, Run, Samples, Sides
from bot.model.units import Better

__all__ = [
    "MAX_ROUNDS",
    "Benchmark",
    "Better",
    "Design",
    "Identity",
    "InputError",
    "Key",
    "NoResults",
    "Run",
    "Samples",
    "Sides",
]
