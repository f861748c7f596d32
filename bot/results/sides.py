"""From stored results to the two sides of each suite's comparison. Pure; this runs in a child process."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bot.analysis.matching import named_like
from bot.model import Key, Run, Sides
from bot.model.past import part_of
from bot.model.words import some
from bot.report.context import Baseline
from bot.report.figures import plural
from bot.results.load import StoredSides
from bot.results.read import runs_of
from bot.results.shards import Suites, realigned, shard_homes
from bot.store import codec

OTHER_BASE = "An earlier attempt had another base, so it is left out."
Past = dict[str, Sequence[Run]]  # one suite's runs by commit, newest first


@dataclass(frozen=True)
class SuiteSides:
    sides: Sides
    baseline: Baseline | None = None
    note: str = ""


def sides_of(stored: StoredSides, past: Sequence[Suites] = ()) -> dict[str, SuiteSides]:
    """`past` is that of `stored`, where the caller has decoded it already."""
    found: dict[str, SuiteSides] = {}
    head: dict[str, Sequence[Run]] = {}
    for suite, blobs in stored.head.items():
        results = [codec.decode(blob) for blob in blobs]
        if attempts := [each for each in results if isinstance(each, Sides)]:
            commit = base_of(attempts[-1])
            alike = [each for each in attempts if base_of(each) == commit]
            note = OTHER_BASE if len(alike) < len(attempts) else ""
            found[suite] = SuiteSides(joined(alike), Baseline(commit, stored.branch) if commit else None, note)
        else:
            head[stored.names.get(suite, suite)] = [each for each in results if isinstance(each, Run)]

    past = past or runs_of(each.suites for each in stored.past)
    commits = (each.commit for each in stored.past)
    lined_up = dict(zip(commits, realigned(past, shard_homes(head, *past[:1])), strict=True))
    nearest = next(iter(lined_up.values()), {})
    for suite in dict.fromkeys([*head, *nearest]):
        own = {commit: suites[suite] for commit, suites in lined_up.items() if suite in suites}
        found.setdefault(suite, _against_past(head.get(suite, []), own, stored))
    return found


def _against_past(head: Sequence[Run], past: Past, stored: StoredSides) -> SuiteSides:
    if not past:
        return SuiteSides(Sides([], head, "separate"))
    note = ""
    if head and not _keys(head) <= _keys(next(iter(past.values()))):
        past, older = _completed(head, past)
        note = _note(older, stored.distances) if older else ""
    base, *earlier = past
    history = [run for commit in reversed(earlier) for run in past[commit]]
    baseline = Baseline(base, stored.branch, stored.approximate, stored.distances[base])
    return SuiteSides(Sides([run.with_samples() for run in past[base]], head, "separate", history), baseline, note)


def _completed(head: Sequence[Run], past: Past) -> tuple[Past, dict[Key, str]]:
    """The past for a branch that measures only some benchmarks at each commit, as a monorepo's does.

    It starts at the nearest commit that has any of head's benchmarks. Each one that this commit lacks is moved there
    from the nearest earlier commit that has it. Also returns the commit of each that the newest commit lacks.
    """
    renamed = iter(named_like(head[-1], [run for runs in past.values() for run in runs]))
    past = {commit: list(islice(renamed, len(runs))) for commit, runs in past.items()}
    sources: dict[Key, str] = {}
    lacking = _keys(head)
    searched: set[int] = set()
    for commit, runs in past.items():
        if lacking and (unseen := [run for run in runs if id(run.benchmarks) not in searched]):
            searched.update(id(run.benchmarks) for run in unseen)
            sources |= dict.fromkeys(sorted(lacking & _keys(unseen)), commit)
            lacking = lacking.difference(sources)
    commits = list(past)
    base = next(iter(sources.values()), commits[0])
    completed = {commit: list(past[commit]) for commit in commits[commits.index(base) :]}
    for commit in dict.fromkeys(source for source in sources.values() if source != base):
        for index, run in enumerate(past[commit]):
            # Moved rather than copied, or one measurement would count twice.
            moves = [sources.get(each.key) == commit for each in run.benchmarks]
            completed[commit][index] = part_of(run, [at for at, moved in enumerate(moves) if not moved])
            target = completed[base][job := index % len(completed[base])].with_samples()
            own = _keys([target])
            added = part_of(run, [at for at, each in enumerate(run.benchmarks) if moves[at] and each.key not in own])
            completed[base][job] = replace(target, benchmarks=(*target.benchmarks, *added.with_samples().benchmarks))
    older = {key: commit for key, commit in sources.items() if commit != commits[0]}
    left = (commit for commit, runs in completed.items() if commit == base or any(run.benchmarks for run in runs))
    return {commit: completed[commit] for commit in left}, older


def _note(older: Mapping[Key, str], distances: Mapping[str, int]) -> str:
    names = list(dict.fromkeys(name for name, _ in older))
    listed = some(f"`{name}`" for name in names)
    *nearer, furthest = dict.fromkeys(older.values())
    return (
        f"The base's run did not measure {listed}, so {'it is' if len(names) == 1 else 'each is'} compared with the "
        f"nearest earlier run that did: {'back to ' if nearer else ''}`{furthest[:7]}`, "
        f"{plural(distances[furthest], 'commit')} before the base."
    )


def _keys(runs: Iterable[Run]) -> set[Key]:
    return {each.key for run in runs for each in run.benchmarks}


def base_of(sides: Sides) -> str | None:
    return next((run.commit for run in sides.base if run.commit), None)


def joined(attempts: Sequence[Sides]) -> Sides:
    """The rounds of several attempts, as one series."""
    return replace(
        attempts[-1],
        base=[run for each in attempts for run in each.base],
        head=[run for each in attempts for run in each.head],
        sequential=any(each.sequential for each in attempts),
    )
