"""Matches the benchmarks of two runs, also where their names differ.

A name can depend on what else was measured: `parse` becomes `parse [linux]` when a second platform is added. It can
also hold an id that is new each time, such as a temporary folder.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.analysis.benchmark_rules import KNOWN_UNITS, R
from bot.analysis.workload import per_equal_work, per_work_of, without_failed_history, without_failed_work
from bot.model import Benchmark, Run, Sides
from bot.model.history import Benchmarks, History, Renaming
from bot.model.units import plain_rate

Group = dict[str, tuple[str, ...]]  # the identity behind each name, for the names that share a plain name

_NUMBERED = re.compile(r" #\d+\]?$| \[program \d+\]$")
_POSITION = re.compile(r" #\d+$|^program \d+$")  # of a program among those that cargo ran
_SUFFIX = re.compile(r" #\d+$| \[[^\[\]]*\]$")
_GENERATED = re.compile(
    r"""(?<![\w.])(?:/tmp|/var/folders|/home/runner/work/_temp)(?:/[\w.-]+)+(?=/)  # a temporary folder
      | (?:(?<=localhost:)|(?<=127\.0\.0\.1:))\d+                                  # a port
      | (?<=\ at\ )0x[\da-fA-F]+                                                   # an address in memory
      | (?<![a-z\d])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}                       # a UUID
      | (?<![a-z\d])(?=\d{0,63}[a-f])(?=[a-f]{0,63}\d)[\da-f]{7,64}(?![a-z\d])     # a hash
    """,
    re.VERBOSE,
)
_LOG_LABEL = re.compile(r"^(\[[^\]]+\]|\S+ +\||\S+:) +")  # the first release kept these in some names
_POINT_ZERO = re.compile(r"(?<=\d)\.0{1,9}(?=[,)])")  # a spreadsheet may save the parameter `10` as `10.0`
_LONGEST = 500  # of a name that is searched for ids


def like_newest(runs: Sequence[Run]) -> History:
    """The runs, with the names and the work per iteration of the last, and without what failures made look quick."""
    if not isinstance(runs, History):
        runs = History.of(runs, renaming(runs[-1].benchmarks) if runs else None)
    return without_failed_history(per_work_of(runs[-1:], runs))


def comparable(sides: Sides, min_change: float) -> Sides:
    """The sides, with head's names throughout, and without what only seems to differ in speed."""
    if not sides.head:
        return sides
    newest = sides.head[-1]
    base, head = (_spelled_like(newest, named_like(newest, runs)) for runs in (sides.base, sides.head))
    if isinstance(sides.history, History):
        sides = replace(sides, history=_spelled_like(newest, [sides.history])[0])
    return without_failed_work(per_equal_work(replace(sides, base=base, head=head)), min_change)


def named_like(newest: Run, runs: Sequence[Run]) -> list[Run]:
    """The runs, with each benchmark under the name that it has in `newest`."""
    new_names = renaming(newest.benchmarks)

    def renamed(run: Run) -> Run:
        if not (names := new_names(run.benchmarks)):
            return run
        return replace(run, benchmarks=tuple(replace(b, name=names.get(b.name, b.name)) for b in run.benchmarks))

    return list(map(renamed, runs))


def _spelled_like(newest: Run, runs: list[R]) -> list[R]:
    """The runs, with each rate's unit spelled as in `newest`: `req/sec` and `req/s` are the same."""
    units = {
        (each.name, plain_rate(each.unit)): each.unit for each in newest.benchmarks if each.unit not in KNOWN_UNITS
    }
    if not units:
        return runs

    def respelled(benchmark: Benchmark, run: R) -> Benchmark:
        unit = units.get((benchmark.name, plain_rate(benchmark.unit)), benchmark.unit)
        if unit == benchmark.unit or (benchmark.key in newest.by_key and benchmark.metric == benchmark.unit):
            return benchmark
        metric = unit if benchmark.metric == benchmark.unit else benchmark.metric  # by default it is the unit
        is_taken = isinstance(run, Run) and metric != benchmark.metric and (benchmark.name, metric) in run.by_key
        return benchmark if is_taken else replace(benchmark, unit=unit, metric=metric)

    return [replace(run, benchmarks=tuple(respelled(each, run) for each in run.benchmarks)) for run in runs]


def renaming(newest: Benchmarks) -> Renaming:
    known = _identities(newest)
    latest: Group = known
    names: dict[str, str] = {}
    all_plain = not _qualified(known)  # then it doesn't matter that a run lacks some

    def new_names(benchmarks: Benchmarks) -> dict[str, str]:
        nonlocal latest, names
        if all_plain and all(known.get(each.name) == each.identity for each in benchmarks):
            return {}
        own = _identities(benchmarks)
        if own == known:
            return {}
        if [*own.items()] != [*latest.items()]:  # consecutive runs are mostly alike
            latest, names = own, _renaming(own, known)
        return names

    return new_names


def _identities(benchmarks: Benchmarks) -> Group:
    return {benchmark.name: benchmark.identity for benchmark in benchmarks}


def _qualified(run: Group) -> set[str]:
    """The plain names that had something added, to tell benchmarks apart."""
    return {identity[0] for name, identity in run.items() if identity and identity[0] != name}


def _renaming(own: Group, known: Group) -> dict[str, str]:
    qualified = _qualified(own) | _qualified(known)
    before, after = _groups(own, qualified), _groups(known, qualified)
    names: dict[str, str] = {}
    unsure: set[str] = set()
    for plain in before.keys() & after.keys():
        pairs = _pairs(before[plain], after[plain])
        old = [name for name in before[plain] if name not in pairs]
        new = [name for name in after[plain] if name not in pairs.values()]
        if set(old) == set(new):
            pairs |= zip(old, old, strict=True)
        elif any(_NUMBERED.search(name[-20:]) for name in (*before[plain], *after[plain]) if name != plain):
            # Only their order tells these apart, and that proves nothing once one has come or gone.
            pairs |= zip(old, new, strict=True) if len(old) == len(new) else ()
            unsure.update(name for name in old if name not in pairs)
        names |= pairs
    taken = set(names.values())
    old = [name for name in own if name not in names and name not in known]
    names |= _without_ids(old, [name for name in known if name not in taken and name not in own])
    for name in own.keys() - names.keys():
        if name in taken or (name in unsure and name in known):
            names[name] = _set_aside(name, own, known)
    return {name: other for name, other in names.items() if name != other}


def _groups(run: Group, qualified: set[str]) -> dict[str, Group]:
    """Results that the first release stored have no identity, so theirs is read from the name."""
    groups: dict[str, Group] = defaultdict(dict)
    for name, identity in run.items() if qualified else ():
        plain = identity[0] if identity else name if name in qualified else _SUFFIX.sub("", name[:_LONGEST])
        if plain in qualified:
            groups[plain][name] = (
                (plain, _POSITION.sub("", identity[1]), *identity[2:]) if identity[1:] else (plain, "")
            )
    return groups


def _pairs(before: Group, after: Group) -> dict[str, str]:
    """A BenchmarkDotNet job is still the same one when only its name changes, or only some of its settings."""
    pairs = dict(_by_identity(before, after))
    for old_jobs, new_jobs in zip(_parts_of_jobs(before), _parts_of_jobs(after), strict=True):
        taken, found = set(pairs.values()), _by_identity(old_jobs, new_jobs) if old_jobs and new_jobs else ()
        pairs |= {old: new for old, new in found if old not in pairs and new not in taken}
    return pairs


def _parts_of_jobs(group: Group) -> Iterator[Group]:
    """The group three times, with a part of each `name(setting=1, setting=2)`: all settings, differing ones, name."""
    jobs = {name: identity[1].removesuffix(")").partition("(") for name, identity in group.items()}
    settings = {name: set(listed.split(", ")) for name, (_, _, listed) in jobs.items()}
    shared = set.intersection(*settings.values())
    for parts in (
        {name: ", ".join(sorted(each)) for name, each in settings.items()},
        {name: ", ".join(sorted(each - shared)) for name, each in settings.items()},
        {name: job for name, (job, _, _) in jobs.items() if job != "Job"},  # which is what a job without one is called
    ):
        yield {name: (group[name][0], part, *group[name][2:]) for name, part in parts.items() if part}


def _by_identity(before: Group, after: Group) -> Iterator[tuple[str, str]]:
    """Pairs that agree on the job or program, and on all else that tells apart the members of either group."""
    groups = before, after
    length = max(len(identity) for group in groups for identity in group.values())
    telling = [
        at for at in range(2, length) if any(len({each[at : at + 1] for each in g.values()}) > 1 for g in groups)
    ]
    old: dict[object, list[str]] = defaultdict(list)
    new: dict[object, list[str]] = defaultdict(list)
    for group, found in ((before, old), (after, new)):
        for name, identity in group.items():
            found[tuple(identity[at : at + 1] for at in (1, *telling))].append(name)
    return ((old[key][0], new[key][0]) for key in old.keys() & new.keys() if len(old[key]) == len(new[key]) == 1)


def _without_ids(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """Pairs of names that only one run has, and that differ only in a generated id, a `.0` or a log's label."""
    if not old or not new:
        return {}
    before, after = defaultdict(list), defaultdict(list)
    for name in new:
        after[_masked(name)].append(name)
    for name in old:
        before[masked if (masked := _masked(name)) in after else _LOG_LABEL.sub("", masked, count=1)].append(name)
    return {names[0]: after[key][0] for key, names in before.items() if len(names) == len(after.get(key, ())) == 1}


def _masked(name: str) -> str:
    return _POINT_ZERO.sub("", _GENERATED.sub("\0", name)) if len(name) <= _LONGEST else name


def _set_aside(name: str, own: Group, known: Group) -> str:
    """An unused name, for a benchmark whose old name now belongs to a different one."""
    plain, qualifier = (own[name] or (name, ""))[:2]
    name = f"{plain} [{qualifier}]" if qualifier and name == plain else f"{name} (earlier)"
    while name in own or name in known:
        name += " (earlier)"
    return name
