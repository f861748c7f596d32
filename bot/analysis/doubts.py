"""Why a slowdown could have gone unseen."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from statistics import median

from bot.analysis import reasons
from bot.analysis.comparison import WEAKEST_FIRST
from bot.analysis.reasons import Reason
from bot.analysis.result import Comparison, Row, is_from_harness, is_import
from bot.analysis.worsening import floor, is_speed, towards_worse
from bot.model import Design, shards
from bot.model.words import plural

TOO_NOISY = "too noisy to judge"
_USELESS_FLOOR = 1.0  # even a doubling could be missed
_USELESS_ASSUMED_FLOOR = 1.5  # assumed noise is high on purpose, so such a floor overstates what could be missed
_NEARLY_ALL = 0.75
_LEAD = 0.1  # an inconclusive row that measured this much worse is worth another measurement
_LARGE_RISE = 0.5  # a rise that is never reported as "no slowdown found", however high the floor is
_RECENT_RUNS = 5


@dataclass(frozen=True)
class Doubt:
    """A reason why a slowdown could have gone unseen. Its texts hold no names from the results."""

    code: str
    reason: str  # a clause for the headline
    advice: str = ""  # what would help, for whoever maintains the benchmarks
    partial: bool = False  # something was not measured, but the verdicts on the rest hold


@dataclass(frozen=True)
class Tally:
    """The counts that doubts are based on. Tallies can be added, so only one suite's rows need be in memory."""

    measured: int = 0  # rows that head has
    compared: int = 0  # rows that both sides have
    # Benchmarks that gate.
    expected: int = 0  # base has them
    failed: int = 0  # on head, and base has no such benchmark
    failed_on_both: int = 0
    missing: int = 0  # only base has them, though they did not fail
    unmeasured: Counter[Reason] = field(default_factory=Counter)
    # Rows that were compared and that gate, by their obstacle, or under "" if they have none.
    results: Counter[str] = field(default_factory=Counter)
    timings: Counter[str] = field(default_factory=Counter)
    advice: tuple[tuple[str, str], ...] = ()  # for each obstacle
    risen: int = 0  # timings that rose without proof
    designs: tuple[Design, ...] = ()
    gaps: tuple[str, ...] = ()  # in a sharded suite
    across_models: int = 0  # comparisons between CPU models that the history can't relate

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    @property
    def design(self) -> Design:
        return min(self.designs, key=WEAKEST_FIRST.index)


def tally_of(comparison: Comparison) -> Tally:
    rows = [row for row in comparison.rows if not is_import(row)]
    compared = [row for row in rows if row.was_compared]
    own = (row for row in compared if not is_from_harness(row))
    judged = [(row, obstacle_of(row)) for row in own if row.gates and not row.why.unmeasured]
    timings = [(row, obstacle) for row, obstacle in judged if is_speed(row)]
    return Tally(
        measured=sum(row.head is not None for row in rows),
        compared=len(compared),
        expected=_count(row for row in rows if row.base and row.gates),
        failed=_count(row for row in rows if row.why == reasons.FAILED and row.gates),
        failed_on_both=_count(row for row in rows if row.why == reasons.FAILED_ON_BOTH and row.gates),
        missing=missing(rows),
        unmeasured=Counter(why for why, *_ in {(row.why, row.suite, row.name) for row in unmeasured(rows)}),
        advice=tuple({(obstacle, row.why.advice) for row, obstacle in judged if row.why.advice}),
        results=Counter(obstacle for _, obstacle in judged),
        timings=Counter(obstacle for _, obstacle in timings),
        risen=sum(_rose_without_proof(row) for row, _ in timings),
        designs=(comparison.design,) if compared else (),
        gaps=comparison.gaps,
        across_models=comparison.cpu_models == "different",
    )


def obstacle_of(row: Row) -> str:
    """Why the row gives almost no information, or "". Other inconclusive rows still rule out a large change."""
    if row.why.obstacle or row.verdict != "inconclusive":
        return row.why.obstacle
    share, useless = floor(row), _USELESS_ASSUMED_FLOOR if row.noise is None else _USELESS_FLOOR
    return TOO_NOISY if share is None or share >= useless else ""


def unmeasured(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.gates and row.why.unmeasured]


def missing(rows: Sequence[Row]) -> int:
    """How many benchmarks only the base has, apart from the failed and the report-only ones."""
    accounted_for = {(row.suite, row.name) for row in rows if row.head or row.error or row.why.unmeasured}
    return _count(row for row in rows if row.gates and (row.suite, row.name) not in accounted_for)


def doubts_of(tally: Tally, *, incomplete: bool = False) -> Iterator[Doubt]:
    for gap in dict.fromkeys(tally.gaps):
        yield Doubt("shards", gap, shards.NAMING, partial=True)
    if tally.failed:
        yield Doubt("failed", f"{_benchmarks(tally.failed)} failed to run", partial=True)
    for why, count in sorted(tally.unmeasured.items(), key=lambda each: each[0].code):
        clause = why.clause.format(
            benchmarks=_benchmarks(count), were="was" if count == 1 else "were", obstacle=why.obstacle
        )
        yield Doubt(why.code, clause, why.advice, partial=True)
    if not tally.compared:
        if tally.measured and tally.missing:
            yield Doubt("nothing-in-common", "base and head have no benchmark in common", _CHECK_NAMES)
        elif not tally.measured:
            yield Doubt("no-results", "no results to compare")
        elif not tally.expected:
            yield Doubt("no-baseline", "no baseline to compare with")
        else:
            yield Doubt("nothing-compared", "no benchmark could be compared")
        return
    if incomplete:
        yield Doubt("incomplete", "the comparison is incomplete", partial=True)

    if 2 * (gone := tally.missing) > tally.expected:
        clause = f"{gone:,} of {_benchmarks(tally.expected)} {'is' if gone == 1 else 'are'} missing"
        yield Doubt("most-missing", clause, _CHECK_NAMES, partial=True)
    if tally.expected and tally.failed_on_both > tally.expected:
        yield Doubt("most-fail", "most benchmarks have no result on either side", "Mend them on the base branch.")
    if not tally.results and not (tally.unmeasured or tally.expected):
        yield Doubt(
            "report-only",
            "only report-only benchmarks were compared",
            "A report-only benchmark is shown, but never fails a check. To make one count, "
            "set `report-only: false` for it in the config.",
        )
    elif not tally.results and not tally.unmeasured:
        yield Doubt("nothing-compared", "no benchmark that counts could be compared")
    elif doubt := _slower_machine(tally) or _mostly_useless(tally):
        yield doubt


def leads(comparison: Comparison) -> tuple[Row, ...]:
    """If nearly all rows are inconclusive, those that measured much worse. "No slowdown found" would hide them."""
    rows = [row for row in comparison.rows if row.gates and row.was_compared and not row.why.obstacle]
    # Exact sizes and counts say nothing about speed.
    rows = list(filter(is_speed, rows)) or rows
    open_ = [row for row in rows if row.verdict == "inconclusive" and row.why != reasons.UNKNOWN]
    if len(open_) < _NEARLY_ALL * len(rows):
        return ()
    least = max(_LEAD, comparison.policy.min_change)
    return tuple(sorted((row for row in open_ if _reading(row) >= least), key=_reading, reverse=True))


def unsettled(rows: Sequence[Row], design: Design) -> Doubt:
    """For what `leads` found."""
    count, direction = _count(rows), "slower" if all(map(is_speed, rows)) else "worse"
    sizes = " to ".join(dict.fromkeys(f"{_reading(row):.0%}" for row in (rows[-1], rows[0])))
    clause = f"{_benchmarks(count)} {'reads' if count == 1 else 'read'} {sizes} {direction}, but that may be noise"
    return Doubt("unsettled", clause, _LESS_NOISE[design])


def _reading(row: Row) -> float:
    return towards_worse(row, row.change.estimate) if row.change else 0.0


def _count(rows: Iterable[Row]) -> int:
    """Several metrics of one benchmark count once."""
    return len({(row.suite, row.name) for row in rows})


def _benchmarks(count: int) -> str:
    return plural(count, "benchmark")


def _slower_machine(tally: Tally) -> Doubt | None:
    if tally.design != "separate" or tally.risen < 2 or 2 * tally.risen <= tally.timings.total():
        return None
    hint = "on a different CPU model" if tally.across_models else "as they do on a slower machine"
    return Doubt(
        "slower-machine",
        f"most timings got worse together, {hint}",
        "Measure again, since the next job may get another machine. Or use `benchwarden run`, which measures "
        "base and head on the same machine.",
    )


def _rose_without_proof(row: Row) -> bool:
    """The analysis takes a machine's speed out of the estimates, so this uses the measured values."""
    if row.verdict != "inconclusive" or not row.base or not row.head:
        return row.verdict == "suspect"
    levels = [row.base.median]
    if row.history is not None and len(row.history):
        levels.append(median(row.history[-_RECENT_RUNS:].tolist()))
    factor, head = 1 + min(floor(row) or _LARGE_RISE, _LARGE_RISE), row.head.median
    return all(head > factor * level if row.better == "lower" else level > factor * head for level in levels)


def _mostly_useless(tally: Tally) -> Doubt | None:
    # Timings are also counted alone, since exact sizes and counts say nothing about speed.
    for group, noun in (tally.timings, "timings"), (tally.results, "results"):
        if 2 * group[""] < group.total():
            commonest, count = next(each for each in group.most_common() if each[0])
            share = "the" if count == group.total() else "most"
            advice = dict(tally.advice).get(commonest) or _LESS_NOISE[tally.design]
            return Doubt("mostly-useless", f"{share} {noun} were {commonest}", advice)
    return None


_CHECK_NAMES = (
    "Check that the whole suite ran, and that all of its result files were kept. If the benchmarks were "
    "removed or renamed on purpose, nothing is wrong, and this ends once the base has the same change."
)
_LESS_NOISE = {
    "paired": "Measure more rounds, with a larger `--budget` or `--rounds`. Give each benchmark more work and less "
    "I/O, and keep other programs off the machine.",
    "same-machine": "Run each side several times, or use `benchwarden run`, which measures base and head in turns. "
    "Give each benchmark more work and less I/O.",
    "separate": "Measure base and head in one job, with `benchwarden run`. `benchwarden noise` shows which benchmarks "
    "are the noisiest; give those more work and less I/O.",
}
