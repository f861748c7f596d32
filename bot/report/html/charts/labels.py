"""Shortens names without making two of them look alike."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from os.path import commonprefix
from unicodedata import east_asian_width

from bot.analysis import Row
from bot.report.words.figures import visible

_PASSES = 3
# Widths in letters of a fixed-width font.
_LABEL = 16
_SUITE = 13
_WITH_SUITE = 23


def chart_labels(rows: Sequence[Row], among: Sequence[Row]) -> list[str]:
    """Short labels for `rows`, in a chart of `among`. Cut the shared path, then the start: names differ at the end."""
    names = [row.name for row in rows]
    shared = commonprefix([name[:-1] for name in names]) if len(set(names)) > 1 else ""  # noqa: RUF071 (not paths)
    start = max(shared.rfind(separator) for separator in "/:._") + 1
    full, suites = [], []
    for row in rows:
        namesakes = [other for other in among if other.name == row.name]
        has_metric = len({other.metric for other in namesakes}) > 1 and row.metric != "time"
        full.append(visible(row.name[start:] + (f" {row.metric}" if has_metric else "")))
        others = {other.suite for other in namesakes}
        suites.append(_suite_labels(others)[row.suite] if len(others) > 1 else "")
    room = dict.fromkeys(full, _LABEL)
    for name, suite in zip(full, suites, strict=True):
        room[name] = min(room[name], _WITH_SUITE - width_of(suite) - 1)
    labels = told_apart(full, lambda name: _tail(name, room[name]), min(room.values(), default=_LABEL))
    return [f"{labels[name]} {suite}".rstrip() for name, suite in zip(full, suites, strict=True)]


def _suite_labels(suites: Collection[str]) -> dict[str, str]:
    """Only the words in which the jobs of a matrix differ, such as "ubuntu-3.13"."""
    words = {suite: re.findall(r"[^-/_ ,()]+", visible(suite)) for suite in suites}
    shared = set.intersection(*map(set, words.values())) | {"latest"}
    own = {suite: "-".join([word for word in each if word not in shared] or each[-1:]) for suite, each in words.items()}
    return told_apart(suites, lambda suite: _head(own[suite], _SUITE), _SUITE)


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(each) in "WF") for each in text)


def _fitting(text: str, width: int) -> str:
    """As much of its start as fits."""
    text = text[:width]
    while width_of(text) > width:
        text = text[:-1]
    return text


def _head(text: str, width: int) -> str:
    return text if width_of(text) <= width else _fitting(text, width - 1) + "…"


def _tail(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    return "…" + re.sub(r"^[^\W_]{0,4}[/:._]+", "", _fitting(text[::-1], width - 1)[::-1])  # start at a whole word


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
    start = place - len(_fitting(name[:place][::-1], length // 3))
    end = start + len(_fitting(name[start:], length - (2 if start else 1)))
    return ("…" if start else "") + name[start:end] + ("…" if end < len(name) else "")
