"""Wording that every layer needs."""

from collections.abc import Iterable


def some(names: Iterable[str], most: int = 3, *, total: int = 0) -> str:
    """Such as "a, b and c", or "a, b, c and 12 more". With a `total`, the names that are not shown can be left out."""
    every = list(names)
    rest = (total or len(every)) - most
    words = [*every[:most], f"{rest:,} more"] if rest > 0 else every
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
