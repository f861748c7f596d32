"""A comparison's overall state. The headline, a check's conclusion and the exit status all follow from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median, mode
from typing import Any, Literal, TypeAlias

from bot.analysis import Comparison, Row
from bot.report import wording
from bot.report.context import Context
from bot.report.figures import plural

# Worst first. `undecided` is "could not tell", and `clear` is "measured and not slower".
State: TypeAlias = Literal["regressed", "suspect", "undecided", "clear"]
_WORST_FIRST: tuple[State, ...] = ("regressed", "suspect", "undecided", "clear")

_LARGE_RISE = 0.5  # a rise that is never reported as "no slowdown found", however high the floor is
_RECENT_RUNS = 5


@dataclass(frozen=True)
class Doubt:
    """A reason why a slowdown could have gone unseen. Its texts hold no names from the results."""

    reason: str  # a clause for the headline
    advice: str = ""  # what would help, for whoever maintains the benchmarks
    partial: bool = False  # something was not measured, but the verdicts on the rest hold


@dataclass(frozen=True)
class Assessment:
    state: State
    doubts: tuple[Doubt, ...]

    def fails(self, fail_on: State) -> bool:
        """Whether the state is `fail_on` or worse."""
        return _WORST_FIRST.index(self.state) <= _WORST_FIRST.index(fail_on)

    def to_dict(self) -> dict[str, Any]:
        return {"state": self.state, "doubts": [doubt.reason for doubt in self.doubts]}


def assess(comparison: Comparison, context: Context = Context()) -> Assessment:  # noqa: B008 (frozen)
    """The overall state, and why a slowdown could have gone unseen."""
    doubts = tuple(_doubts(comparison, context))
    if worse := unaccepted(comparison, context):
        return Assessment("regressed" if any(row.verdict == "regressed" for row in worse) else "suspect", doubts)
    return Assessment("undecided" if doubts else "clear", doubts)


def unaccepted(comparison: Comparison, context: Context) -> list[Row]:
    """The regressions and suspects that count: those that are neither report-only nor accepted."""
    accepted = wording.accepted(context)
    worse = (row for row in comparison.rows if row.gates and wording.looks_worse(row))
    return [row for row in worse if wording.identity(row) not in accepted]


def missing(rows: Sequence[Row]) -> int:
    """How many benchmarks only the base has, apart from the failed and the report-only ones."""
    accounted_for = {(row.suite, row.name) for row in rows if row.head or row.error}
    return wording.count_benchmarks(row for row in rows if row.gates and (row.suite, row.name) not in accounted_for)


def nothing_in_common(rows: Sequence[Row]) -> bool:
    """Whether both sides have results, but none of the same benchmark, as after a rename."""
    return any(row.head for row in rows) and bool(missing(rows)) and not any(map(wording.was_compared, rows))


def _doubts(comparison: Comparison, context: Context) -> Iterator[Doubt]:
    rows = comparison.rows
    if failed := wording.count_benchmarks(row for row in rows if row.error and row.gates):
        yield Doubt(f"{plural(failed, 'benchmark')} failed to run", partial=True)
    compared = [row for row in rows if wording.was_compared(row)]
    if nothing_in_common(rows):
        yield Doubt("base and head have no benchmark in common", _CHECK_NAMES)
        return
    if not compared:
        yield Doubt("no baseline to compare with" if any(row.head for row in rows) else "no results to compare")
        return
    if context.problems:
        yield Doubt("the comparison is incomplete", partial=True)

    gone, expected = missing(rows), wording.count_benchmarks(row for row in rows if row.base and row.gates)
    if 2 * gone > expected:
        reason = f"{gone:,} of {plural(expected, 'benchmark')} {'is' if gone == 1 else 'are'} missing"
        yield Doubt(reason, _CHECK_NAMES, partial=True)
    judged = [row for row in compared if row.gates]
    if not judged:
        yield Doubt(
            "only report-only benchmarks were compared",
            "A report-only benchmark is shown, but never fails a check. To make one count, "
            "set `report-only: false` for it in the config.",
        )
    elif doubt := _slower_machine(comparison, judged) or _mostly_useless(comparison, judged):
        yield doubt


def _slower_machine(comparison: Comparison, judged: Sequence[Row]) -> Doubt | None:
    timings = [row for row in judged if wording.is_speed(row)]
    risen = sum(map(_rose_without_proof, timings))
    if comparison.design != "separate" or risen < 2 or 2 * risen <= len(timings):
        return None
    hint = "on a different CPU model" if comparison.cpu_models == "different" else "as they do on a slower machine"
    return Doubt(
        f"most timings got worse together, {hint}",
        "Measure again, since the next job may get another machine. Or use `benchwarden run`, which measures "
        "base and head on the same machine.",
    )


def _rose_without_proof(row: Row) -> bool:
    """The analysis takes a machine's speed out of the estimates, so this looks at the measured values."""
    if row.verdict != "inconclusive" or not row.base or not row.head:
        return row.verdict == "suspect"
    levels = [row.base.median]
    if row.history is not None and len(row.history):
        levels.append(median(row.history[-_RECENT_RUNS:].tolist()))
    factor, head = 1 + min(wording.floor(row) or _LARGE_RISE, _LARGE_RISE), row.head.median
    return all(head > factor * level if row.better == "lower" else level > factor * head for level in levels)


def _mostly_useless(comparison: Comparison, judged: Sequence[Row]) -> Doubt | None:
    # Timings are also counted alone, since exact sizes and counts say nothing about speed.
    for group, noun in ([row for row in judged if wording.is_speed(row)], "timings"), (judged, "results"):
        obstacles = list(filter(None, map(wording.obstacle, group)))
        if 2 * len(obstacles) > len(group):
            commonest = mode(obstacles)
            share = "the" if obstacles.count(commonest) == len(group) else "most"
            advice = _REMEDIES.get(commonest) or _LESS_NOISE[comparison.design]
            return Doubt(f"{share} {noun} were {commonest}", advice)
    return None


_CHECK_NAMES = (
    "Check that the whole suite ran, and that all of its result files were kept. If the benchmarks were "
    "removed or renamed on purpose, nothing is wrong, and this ends once the base has the same change."
)
_REMEDIES = {
    wording.NOT_MEASURED: "Check that no cache or committed file holds old results, "
    "and that the benchmarks really run on both sides.",
    wording.TOO_SHORT: "The differences are one tick of the clock. Give each benchmark more work, or print its time "
    "with more digits.",
}
_LESS_NOISE = {
    "paired": "Measure more rounds, with a larger `--budget` or `--rounds`. Give each benchmark more work and less "
    "I/O, and keep other programs off the machine.",
    "same-machine": "Run each side several times, or use `benchwarden run`, which measures base and head in turns. "
    "Give each benchmark more work and less I/O.",
    "separate": "Measure base and head in one job, with `benchwarden run`. `benchwarden noise` shows which benchmarks "
    "are the noisiest; give those more work and less I/O.",
}
