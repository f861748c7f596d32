"""Makes a suite's timeline, which is stored so that a visit to the dashboard needs no analysis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bot.analysis.rows import numbers
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Positions
from bot.history.trend import Trend
from bot.model import Key
from bot.model.timeline import Timeline, Track, has_stopped


def timeline_of(found: Trend, measured: Sequence[str]) -> Timeline:
    """`measured` has the commits that any suite of the branch measured, newest first."""
    history, age_of = found.history, {commit: age for age, commit in enumerate(measured)}
    tracks = dict(_tracks(found, np.array([age_of[commit] for commit in history.commits]))) if found.subjects else {}
    drawn = found.drawn or {"values": np.empty((len(history), 0))}
    kept = slice(None) if len(tracks) == len(found.subjects) else list(tracks)
    tables = {name: table.T[kept] for name, table in drawn.items()}
    return Timeline(found.suite, history.commits, history.cpus, list(tracks.values()), **tables, bases=found.bases)


def _tracks(found: Trend, ages: Positions) -> Iterator[tuple[int, Track]]:
    """Each with its column."""
    history, values = found.history, found.drawn["values"]
    measured = found.drawn.get("measured", values)
    present = np.isfinite(measured)
    counts, lasts = present.sum(axis=0).tolist(), len(ages) - 1 - present[::-1].argmax(axis=0)
    level, own = nan_arrays.ranked(values, lasts), nan_arrays.ranked(measured, lasts)
    latest = np.where(level == level, level, own).tolist()
    noises, floors = map(numbers, found.outlook)
    former: dict[Key, list[Key]] = defaultdict(list)
    for old, new in history.former.items():
        former[new].append(old)
    for j, (subject, count, last) in enumerate(zip(found.subjects, counts, lasts.tolist(), strict=True)):
        if not count:
            continue
        age, missing = int(ages[last]), last < len(ages) - 1
        track = Track(
            found.suite,
            *subject.key,
            unit=subject.unit,
            better=subject.better,
            gates=subject.gates,
            paired=history.is_paired,
            noise=noises[j],
            floor=floors[j],
            min=subject.min,
            max=subject.max,
            latest=latest[j],
            last=last,
            runs=count,
            age=age,
            missing=missing,
            stale=age > 0 and has_stopped(age, int(-np.diff(ages[present[:, j]]).min(initial=0))),
            streak=found.streaks.get(j, 0),
            error=history.runs[-1].failures.get(subject.key[0]) if missing else None,
            former=former.get(subject.key, ()),
        )
        yield j, track
