"""From stored results to the two sides of each suite's comparison. Pure; this runs in a child process."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.matching import renaming
from bot.model import Key, Run, Sides, shards
from bot.model.history import History, stacked
from bot.model.survey import Survey, Trace
from bot.model.words import some
from bot.report.context import Baseline
from bot.report.words.figures import plural
from bot.server.results.load import StoredSides, decoded
from bot.server.results.shards import Jobs, rows_of, shards_of
from bot.server.store import history_codec

OTHER_BASE = "An earlier attempt had another base, so it is left out."


@dataclass(frozen=True)
class SuiteSides:
    sides: Sides
    baseline: Baseline | None = None
    note: str = ""


def sides_of(stored: StoredSides, past: Sequence[Jobs] | None = None) -> dict[str, SuiteSides]:
    """`past` takes the place of that of `stored`, where the caller has decoded it already."""
    found: dict[str, SuiteSides] = {}
    head: dict[str, Sequence[Run]] = {}
    for suite, blobs in stored.head.items():
        results = list(map(history_codec.results_of, blobs))
        if attempts := [each for each in results if isinstance(each, Sides)]:
            commit = attempts[-1].base_commit
            alike = [each for each in attempts if each.base_commit == commit]
            note = OTHER_BASE if len(alike) < len(attempts) else ""
            found[suite] = SuiteSides(joined(alike), Baseline(commit, stored.branch) if commit else None, note)
        else:
            head[stored.names.get(suite, suite)] = [each for each in results if isinstance(each, Run)]

    past = decoded(stored.past) if past is None else past
    sharded = shards_of(head, *past[:1])
    rows = rows_of(past, sharded)
    for suite in dict.fromkeys([*head, *rows_of(past[:1], sharded)]):
        if suite not in found:
            found[suite] = _against_past(head.get(suite, []), rows.get(suite, []), stored)
    return found


def _against_past(head: Sequence[Run], rows: Sequence[Sequence[History]], stored: StoredSides) -> SuiteSides:
    """The base is the nearest commit that has any of head's benchmarks.

    A monorepo measures only some at each commit. So each one that the base lacks is taken from the nearest earlier
    commit that has it. It is moved rather than copied, or one measurement would count twice.
    """
    if not rows:
        return SuiteSides(Sides([], head, "separate"))
    names = renaming(head[-1].benchmarks) if head else None
    past = stacked(rows, names)
    commits, nearest = past.commits, _nearest(past, {each.key for run in head for each in run.benchmarks})
    base = commits[max(nearest.values(), default=-1)]
    older = {key: commits[row] for key, row in nearest.items() if commits[row] != commits[-1]}
    jobs = [stacked([row], names if older else None)[0] for row, at in zip(rows, commits, strict=True) if at == base]
    history, note = past[: commits.index(base)], _note(older, stored.distances) if older else ""
    if older:
        sources = np.array([older.get(each.key, "") for each in history.benchmarks], dtype=str)
        moved = (np.array(history.commits, dtype=str)[:, None] == sources) & np.isfinite(history.values)
        for row in np.flatnonzero(moved.any(axis=1))[::-1].tolist():
            job = (row - commits.index(commits[row])) % len(jobs)
            added = history.only(np.flatnonzero(moved[row]))[row].benchmarks
            own = jobs[job].by_key
            jobs[job] = replace(jobs[job], benchmarks=(*own.values(), *(each for each in added if each.key not in own)))
        history = history.scaled(np.where(moved, np.nan, 1))
        history = history.at(np.flatnonzero(np.isfinite(history.values).any(axis=1)).tolist())
    baseline = Baseline(base, stored.branch, stored.approximate, stored.distances[base])
    return SuiteSides(Sides(jobs, head, "separate", history), baseline, note)


def _nearest(past: History, wanted: set[Key]) -> dict[Key, int]:
    """The last run that has each of the benchmarks."""
    present = np.isfinite(past.values)
    lasts = (len(past) - 1 - present[::-1].argmax(axis=0)).tolist()
    # Of a benchmark's columns, the first has its latest unit.
    return {each.key: last for each, last in zip(past.benchmarks[::-1], lasts[::-1], strict=True) if each.key in wanted}


def _note(older: Mapping[Key, str], distances: Mapping[str, int]) -> str:
    names = list(dict.fromkeys(name for name, _ in sorted(older, key=lambda key: (distances[older[key]], key))))
    listed = some(f"`{name}`" for name in names)
    *nearer, furthest = sorted(set(older.values()), key=distances.__getitem__)
    return (
        f"The base's run did not measure {listed}, so {'it is' if len(names) == 1 else 'each is'} compared with the "
        f"nearest earlier run that did: {'back to ' if nearer else ''}`{furthest[:7]}`, "
        f"{plural(distances[furthest], 'commit')} before the base."
    )


def joined(uploads: Sequence[Sides]) -> Sides:
    """The rounds of each shard's attempts become one series, and the shards one suite. The oldest comes first."""
    attempts = defaultdict(list)
    for each in uploads:
        attempts[shards.shards_in(each)].append(each)
    return shards.merged([_pooled(each) for each in attempts.values()])


def _pooled(attempts: Sequence[Sides]) -> Sides:
    survey = _survey([each.survey for each in attempts if each.survey])
    base: list[Run] = []
    head: list[Run] = []
    for each in attempts:
        # If an attempt had an obstacle for a benchmark and a later one did not, drop the earlier attempt's figures.
        traces = each.survey.traces if each.survey else {}
        unsound = {name for name, own in traces.items() if own.obstacle and survey and not survey.traces[name].obstacle}
        base += [_without(run, unsound) for run in each.base]
        head += [_without(run, unsound) for run in each.head]
    return replace(
        attempts[-1],
        base=base,
        head=head,
        sequential=any(each.sequential for each in attempts),
        layout_allowance=max(each.layout_allowance for each in attempts),
        survey=survey,
    )


def _survey(surveys: Sequence[Survey]) -> Survey | None:
    """Each benchmark's trace, from the latest attempt that had time for it."""
    if not surveys:
        return None
    traces: dict[str, Trace] = {}
    for name, trace in (item for each in surveys for item in each.traces.items()):
        if name not in traces or trace.obstacle != "out-of-time":
            traces[name] = trace
    known = [each.not_benchmarked for each in surveys if each.not_benchmarked is not None]
    return replace(surveys[-1], traces=traces, not_benchmarked=known[-1] if known else None)


def _without(run: Run, names: Collection[str]) -> Run:
    return replace(run, benchmarks=tuple(each for each in run.benchmarks if each.name not in names)) if names else run
