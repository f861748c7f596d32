"""Shortens names without making two of them look alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from os.path import commonprefix

_PASSES = 3


def told_apart(names: Iterable[str], shorten: Callable[[str], str], length: int) -> dict[str, str]:
    """Each name's label. Where `shorten` gives several the same, they show the place at which they differ instead."""
    labels = {name: shorten(name) for name in names}
    for _ in range(_PASSES):
        for alike in _alike(labels):
            parting = len(commonprefix(alike))  # noqa: RUF071 (not paths)
            labels |= {name: _around(name, parting, length) for name in alike}
    for alike in _alike(labels):
        labels |= {name: f"{labels[name]} ({number})" for number, name in enumerate(alike, 1)}
    return labels


def _alike(labels: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, label in labels.items():
        groups[label].append(name)
    return [names for names in groups.values() if len(names) > 1]


def _around(name: str, place: int, length: int) -> str:
    start = max(place - length // 3, 0)
    end = start + length - (2 if start else 1)
    return ("…" if start else "") + name[start:end] + ("…" if end < len(name) else "")
