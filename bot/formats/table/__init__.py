"""A table with one row a measurement, such as `test_name,elapsed,branch`, or what `benchwarden export` writes."""

from collections import defaultdict
from datetime import UTC, datetime
from itertools import product

from bot.formats import limits
from bot.formats.input.files import File
from bot.formats.names import Name
from bot.formats.results import Place, Results, Unread
from bot.formats.table import pooling, processes, rows, totals
from bot.formats.table.header import Header, explain_absence, find
from bot.formats.table.rows import Group, Rows
from bot.model import Better, InputError, NoResults
from bot.model.units import normalise

__all__ = ["explain_absence", "read"]

TOOL = "table"
_DIRECTIONS: dict[str, Better] = {"lower": "lower", "higher": "higher"}


def read(content: str, file: File) -> list[Results]:
    """One `Results` for each job of each commit of each branch, or none if this is not a table."""
    header = find(content)
    if header is None:
        return []
    limits.check(max(content.count("\n"), content.count("\r")), limits.NODES, "rows")
    try:
        ungrouped = rows.read(content, header)
    except InputError as error:
        if header.certain or not file.path or isinstance(error, limits.TooLarge):
            raise
        raise (Unread if header.unit else NoResults)(str(error)) from None
    if not ungrouped:
        raise NoResults("it has a header, but no rows. Check that the benchmarks ran.")
    if "\ufffd" in header.cells[header.columns["value"]]:
        raise InputError(f"line {header.line} is not UTF-8. Save the table as `CSV UTF-8`.")

    table = ungrouped.groups()
    del ungrouped  # its arrays are as large as the groups'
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
    doubts += pooling.doubts(table, header)
    if any(place.age for place in found) and not any(members.time for members in table.values()):
        doubts.append("The table has no `time` column, so its commits are taken to be listed oldest first.")
    for results, doubt in product(found.values(), doubts[:3]):
        results.warn(doubt)
    return list(found.values())


def _drop_totals(table: dict[Group, Rows], header: Header) -> list[str]:
    """Returns a warning, if there were any. In a table with processes, such as an export, each row is a sample."""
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
    values = [members.values * normalise(group.unit).scale for group, members in groups.items()]
    labels = [members.processes for members in groups.values() if members.processes is not None]
    samples, sizes = processes.in_order(values, labels)
    if joined:
        samples, sizes = processes.once(samples, sizes)
    group = next(reversed(groups))
    results.add(name, samples, normalise(group.unit).name, metric=group.metric or None, better=better, processes=sizes)


def _places(table: dict[Group, Rows]) -> dict[Group, Place]:
    """Suites are measured by different jobs, and not all at every commit, so each is counted back from its newest."""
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
            moment = datetime.fromisoformat(members.time)
        except ValueError:
            raise InputError(
                f"the time {members.time[:40]!r} on line {members.line} is needed to put the commits in order. "
                "Write it as 2026-01-31T09:30:00Z, or remove the column and list the oldest rows first."
            ) from None
        moments[group] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return sorted(moments, key=moments.__getitem__)
