"""A table with one row a measurement, such as `test_name,elapsed,branch`, or what `benchwarden export` writes."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bot.formats import limits
from bot.formats.input.files import File
from bot.formats.input.text import timestamp
from bot.formats.names import Name
from bot.formats.results import Place, Results, Unread
from bot.formats.table import rows, totals
from bot.formats.table.header import Header, explain_absence, find
from bot.formats.table.rows import Group, Rows
from bot.model import Better, InputError, NoResults, Samples
from bot.model.units import normalise

__all__ = ["explain_absence", "read"]

TOOL = "table"
_DIRECTIONS: dict[str, Better] = {"lower": "lower", "higher": "higher"}
_APART = 2  # noise can't make all rows of one kind this many times larger than all rows of another


def read(content: str, file: File) -> list[Results]:
    """One `Results` for each job of each commit of each branch, or none if this is not a table."""
    header = find(content)
    if header is None:
        return []
    try:
        table = rows.Table(content, header).groups()
    except InputError as error:
        if header.certain or not file.path or isinstance(error, limits.TooLarge):
            raise
        raise (Unread if header.unit else NoResults)(str(error)) from None
    if not table:
        raise NoResults("it has a header, but no rows. Check that the benchmarks ran.")
    if "\ufffd" in header.cells[header.columns["value"]]:
        raise InputError(f"line {header.line} is not UTF-8. Save the table as `CSV UTF-8`.")

    doubts = _drop_totals(table, header)
    places = _places(table)
    several_suites = len({group.suite for group in table}) > 1
    benchmarks: dict[tuple[Place, Name, str, str], dict[Group, Rows]] = defaultdict(dict)
    for group, members in table.items():
        shown = f"{group.suite}: {group.name}" if several_suites and group.suite else group.name
        name = Name(group.name, group.suite, shown)
        benchmarks[places[group], name, group.metric, normalise(group.unit).name][group] = members

    joined = content.count(header.cells[header.columns["value"]]) > 1  # the header recurs
    found: dict[Place, Results] = {}
    for (place, name, _, _), groups in benchmarks.items():
        if place not in found:
            found[place] = Results(file, TOOL)
            found[place].place, found[place].commit = place, next(iter(groups)).commit
        _add(found[place], name, groups, joined=joined)
    doubts += _grouping_doubts(table, header)
    if any(place.age for place in found) and not any(members.time for members in table.values()):
        doubts.append("The table has no `time` column, so its commits are taken to be listed oldest first.")
    for results, doubt in product(found.values(), doubts[:3]):
        results.warn(doubt)
    return list(found.values())


def _drop_totals(table: dict[Group, Rows], header: Header) -> list[str]:
    """Remove the rows that add up others, and give a warning. A table with processes, such as an export, has none."""
    groups = list(table)
    found = set()
    if "process" not in header.columns:
        figures = [(each.name, (each.branch, each.commit, each.job), table[each].values) for each in groups]
        found = {groups[at] for at in totals.among(figures)}
    for group in groups if "branch" in header.columns else ():
        if not group.branch and group not in found:
            raise rows.nothing_under("branch", table[group].line, header)
    dropped = sorted((table.pop(group).line, group.name) for group in found)
    return [f"{name[:100]!r} on line {line} is the sum of other rows, and was left out." for line, name in dropped[:1]]


def _add(results: Results, name: Name, groups: dict[Group, Rows], *, joined: bool) -> None:
    """Add one benchmark. It has several groups only if its rows spell their unit in several ways."""
    directions = {group.better for group in groups} - {""}
    if len(directions) > 1:
        raise InputError(f"{name.shown!r} has both lower and higher under `better`. Keep one.")
    better = _DIRECTIONS[directions.pop()] if directions else None
    samples = np.concatenate([members.values * normalise(group.unit).scale for group, members in groups.items()])
    labels = [members.processes for members in groups.values() if members.processes is not None]
    samples, sizes = _by_process(samples, np.concatenate(labels)) if labels else (samples, [1] * len(samples))
    if joined:
        samples, sizes = _without_copies(samples, sizes)
    group = next(reversed(groups))
    results.add(name, samples, normalise(group.unit).name, metric=group.metric or None, better=better, processes=sizes)


def _by_process(samples: Samples, labels: NDArray[np.int64]) -> tuple[Samples, list[int]]:
    """The samples, one process after another, and how many each has. A row without a label is a process by itself."""
    labels = np.where(labels == 0, np.arange(len(labels)), labels)
    _, first, process, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return samples[first[process].argsort(kind="stable")], sizes[first.argsort()].tolist()


def _without_copies(samples: Samples, sizes: list[int]) -> tuple[Samples, list[int]]:
    """For a table that may have been appended to itself. Samples that are all equal are no copies."""
    counts, lengths = np.array(sizes), np.arange(1, len(sizes) // 2 + 1)
    for length in lengths[len(sizes) % lengths == 0].tolist():
        shift = len(samples) * length // len(sizes)
        if (samples[shift:] == samples[:-shift]).all() and (counts[length:] == counts[:-length]).all():
            return (samples[:shift], sizes[:length]) if length > 1 else (samples, sizes)
    return samples, sizes


def _places(table: dict[Group, Rows]) -> dict[Group, Place]:
    """Not every suite is measured at every commit. So a commit's age is counted from the newest of its own suite."""
    timelines: dict[tuple[str, str], dict[str, dict[str, int]]] = defaultdict(dict)
    for group in _oldest_first(table):
        jobs = timelines[group.branch, group.suite].setdefault(group.commit, {})
        jobs.setdefault(group.job, len(jobs))
    ages = {key: {commit: age for age, commit in enumerate(reversed(commits))} for key, commits in timelines.items()}
    places = {}
    for group in table:
        key = group.branch, group.suite
        places[group] = Place(group.branch, ages[key][group.commit], timelines[key][group.commit][group.job], group.job)
    return places


def _oldest_first(table: dict[Group, Rows]) -> list[Group]:
    commits = {(group.branch, group.commit) for group in table}
    if len(commits) == len({branch for branch, _ in commits}) or not any(members.time for members in table.values()):
        return list(table)
    moments = {}
    for group, members in table.items():
        try:
            moments[group] = timestamp(members.time)
        except ValueError:
            raise InputError(
                f"the time {members.time[:40]!r} on line {members.line} is needed to put the commits in order. "
                "Write it as 2026-01-31T09:30:00Z, or remove the column and list the oldest rows first."
            ) from None
    return sorted(moments, key=moments.__getitem__)


def _grouping_doubts(table: dict[Group, Rows], header: Header) -> Iterator[str]:
    """Signs that the rows were not grouped into benchmarks as their author meant."""
    yield from _misspelled(table)
    unread = [position for position in range(len(header.cells)) if position not in header.columns.values()]
    seen = [(group, members) for group, members in table.items() if members.first]
    for position in unread:
        if name := next((group.name for group, members in seen if _splits(members, position)), None):
            yield (
                f"The rows of {name[:100]!r} differ widely by {header.cells[position][:40]!r}, but were taken as one "
                "benchmark. If they are several, call that column `case`."
            )


def _misspelled(table: dict[Group, Rows]) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(group.name for group in table):
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            yield f"{first[:100]!a} and {name[:100]!a} were taken as two benchmarks. If they are one, spell them alike."


def _splits(members: Rows, position: int) -> bool:
    kinds: dict[str, list[float]] = defaultdict(list)
    for cells, value in zip(members.first, members.values[: len(members.first)].tolist(), strict=True):
        if not math.isnan(value) and position < len(cells):
            kinds[cells[position]].append(value)
    repeated = [values for values in kinds.values() if len(values) > 1]
    return len(repeated) > 1 and max(map(min, repeated)) > _APART * min(map(max, repeated)) > 0
