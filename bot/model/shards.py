"""A suite that `run --shard` has split over several jobs: the names of its parts, and how they make one again."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.model.run import Benchmark, Key, Run, Sides
from bot.model.survey import Shard, Survey, Trace
from bot.model.words import some

_SUFFIX = re.compile(r"-shard-\d+-of-\d+$")
NAMING = (
    "Re-run the jobs that failed. Each shard from 1 to N must be there once, with one N and the same commits, under "
    "names that differ only in the shard's number."
)


def shards_in(sides: Sides) -> tuple[Shard, ...]:
    """Empty if the suite was not split."""
    return sides.survey.shards if sides.survey else ()


def with_shard(name: str, shard: Shard) -> str:
    return f"{without_suffix(name)}-shard-{shard[0]}-of-{shard[1]}"


def without_suffix(name: str) -> str:
    """Undoes `with_shard`."""
    return _SUFFIX.sub("", name)


def without_shard(name: str, shards: Sequence[Shard]) -> str:
    """The suite's name, from that of an artifact or folder which holds `shards`. It is the same for any N."""
    if _SUFFIX.search(name) or len(shards) != 1:
        return without_suffix(name) if shards else name
    part, parts = shards[0]
    for number in f"{part}[-_ ]?(of)?[-_ ]?{parts}", part, part - 1:  # a matrix's `job-index` starts at 0
        pattern = rf"[-_ ]?((shard|part)[-_ ]?)?(?<!\d)(?<!\d\.)0*{number}(?!\.?\d)"
        if found := [*re.finditer(pattern, name, re.IGNORECASE)]:
            return name[: found[-1].start()] + name[found[-1].end() :]
    return name


def as_suites(results: Mapping[str, Sides]) -> dict[str, Sides]:
    """From results by the name of their artifact or folder, to whole suites."""
    groups = defaultdict(list)
    for name, sides in results.items():
        groups[without_shard(name, shards_in(sides))].append(sides)
    return {name: merged(group) for name, group in groups.items()}


def merged(given: Sequence[Sides]) -> Sides:
    """As if one job had measured them all. `gaps` says whether that is the whole suite."""
    if len(given) == 1:
        return given[0]
    commits = Counter(map(_commits, given)).most_common(1)[0][0]
    parts = sorted((each for each in given if _commits(each) == commits), key=shards_in)
    warnings = [warning for each in parts for warning in each.warnings]
    if len(parts) < len(given):
        warnings.append("Shards that measured other commits than the rest were left out.")
    surveys = [each.survey or Survey({}) for each in parts]
    traces: dict[str, Trace] = {}
    for survey in surveys:
        traces = {**survey.traces, **traces}
    known = [set(each.not_benchmarked) for each in surveys if each.not_benchmarked is not None]
    unused = tuple(each for each in surveys[0].not_benchmarked or () if all(each in own for own in known))
    held = tuple(shard for each in surveys for shard in each.shards or [(1, 1)])
    rounds = range(max(len(each.head) for each in parts))
    return replace(
        parts[0],
        base=[_round([each.base for each in parts], number) for number in rounds],
        head=[_round([each.head for each in parts], number) for number in rounds],
        sequential=any(each.sequential for each in parts),
        warnings=tuple(dict.fromkeys(warnings)),
        layout_allowance=max(each.layout_allowance for each in parts),
        survey=Survey(traces, unused if len(known) == len(surveys) else None, merged_from=held),
    )


def _commits(sides: Sides) -> tuple[str | None, str | None]:
    return sides.base_commit, sides.head[0].commit


def _round(sides: Sequence[Sequence[Run]], number: int) -> Run:
    """A shard that has finished keeps its failures, as it would have in further rounds."""
    runs = [side[number] for side in sides if number < len(side)]
    benchmarks: dict[Key, Benchmark] = {}
    for each in (each for run in runs for each in run.benchmarks):
        benchmarks.setdefault(each.key, each)
    cpus = {side[0].cpu for side in sides}
    return Run(
        tuple(benchmarks.values()),
        {name: error for side in sides for name, error in side[min(number, len(side) - 1)].failures.items()},
        tuple(dict.fromkeys(warning for run in runs for warning in run.warnings)),
        cpus.pop() if len(cpus) == 1 else None,
        runs[0].commit,
        profiles=tuple(each for run in runs for each in run.profiles),
    )


def gaps(sides: Sides) -> list[str]:
    """A clause for each reason why these shards are not the whole suite."""
    held = Counter(shards_in(sides))
    splits = sorted({parts for _, parts in held})
    if len(splits) != 1:
        return [f"the shards come from splits into {some(map(str, splits))}"] if splits else []
    [parts] = splits
    wrong = {
        "missing": [part for part in range(1, parts + 1) if not held[part, parts]],
        "there more than once": [part for (part, _), count in sorted(held.items()) if count > 1],
    }
    return [f"{_subject(found, parts)} {what}" for what, found in wrong.items() if found]


def _subject(found: Sequence[int], parts: int) -> str:
    listed = f"{some(map(str, found))} of {parts}"
    return f"shard {listed} is" if len(found) == 1 else f"shards {listed} are"


def share(sides: Sides) -> float:
    """How much of the suite it holds."""
    return min(sum(1 / parts for _, parts in set(shards_in(sides))), 1) if gaps(sides) else 1
