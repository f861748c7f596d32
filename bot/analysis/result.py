"""What the analysis concludes. The reports read these and nothing else."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from bot.analysis import reasons
from bot.analysis.causes.result import Attribution, Cause
from bot.analysis.policy import Policy
from bot.analysis.reasons import Reason
from bot.model import Better, Design, Samples
from bot.model.memory import IMPORT_TIME, MEMORY
from bot.model.profile import Function
from bot.model.run import Identity, Kind, Range
from bot.model.survey import Trace, describe

Verdict: TypeAlias = Literal["regressed", "suspect", "improved", "inconclusive", "unchanged", "new", "missing"]
# For timings from separate jobs. "different": some were compared across models that the history can't relate.
CpuModels: TypeAlias = Literal["same", "different", "unrecorded"]

SCHEMA = 1
WORST_FIRST: tuple[Verdict, ...] = ("regressed", "suspect", "improved", "inconclusive", "unchanged", "new", "missing")
COUNTERS = ("B/op", "allocs/op")  # Go's own metrics of memory


class Welch(NamedTuple):
    t: float
    df: float
    p: float  # one-sided, towards worse


@dataclass(frozen=True, slots=True)
class Modes:
    """The two values that a metric jumps between, and the share of each side's samples at the higher one."""

    low: float
    high: float
    base_share: float
    head_share: float

    @property
    def shared(self) -> bool:
        """Whether each side has both values."""
        return 0 < self.base_share < 1 and 0 < self.head_share < 1


@dataclass(frozen=True, slots=True)
class Limit:
    """A rule's `max` or `min`, and whether head is within it."""

    kind: Literal["max", "min"]
    value: float  # in the benchmark's unit
    # "near": past it, but within the noise. "inherited": past it beyond noise, but head is no worse than base.
    state: Literal["within", "near", "inherited", "broken"]


@dataclass(frozen=True, slots=True, eq=False)
class Side:
    median: float
    values: Samples  # pooled over the runs
    runs: int
    thinned_from: int | None = None  # how many samples `values` stands for, once it has been stored

    @property
    def count(self) -> int:
        return self.thinned_from or len(self.values)

    def to_dict(self) -> dict[str, float]:
        return {"median": self.median, "samples": self.count, "runs": self.runs}


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """One metric of one benchmark. Every number is finite; what can't be computed is None."""

    name: str
    metric: str
    unit: str
    better: Better
    verdict: Verdict
    why: Reason
    suite: str = ""
    gates: bool = True
    base: Side | None = None
    head: Side | None = None
    reference: float | None = None  # the level that head is compared with: with a history, not the base run's alone
    change: Range | None = None  # head / reference - 1, 95%, all noise included; None if base is zero or signs differ
    difference: Range | None = None  # the same range in the benchmark's unit
    floor: float | None = None  # the smallest worsening that is called a regression four times in five
    noise: float | None = None  # relative standard deviation of the unit that repeats
    median_difference: Range | None = None
    welch: Welch | None = None
    history: Samples | None = None  # its level in each earlier run that has it, oldest first
    error: str | None = None  # why head has no number
    modes: Modes | None = None
    limit: Limit | None = None  # a broken one makes the verdict "regressed", even with no base or a tiny change
    attribution: Attribution | None = None  # only of a regression that was profiled, or of one like it
    trace: Trace | None = None  # only from a harness

    @property
    def reached(self) -> bool | None:
        return self.trace.reached if self.trace else None

    @property
    def reason(self) -> str:
        return self.why.sentence

    @property
    def identity(self) -> Identity:
        return self.suite, self.name, self.metric

    @property
    def was_compared(self) -> bool:
        return bool(self.base and self.head)

    @property
    def has_changed(self) -> bool:
        return self.verdict in ("regressed", "suspect", "improved")

    @property
    def looks_worse(self) -> bool:
        return self.verdict in ("regressed", "suspect")

    @property
    def fails_anew(self) -> bool:
        return bool(self.error) and self.why != reasons.FAILED_ON_BOTH

    @property
    def counts_against(self) -> bool:
        """Whether it can fail the check, unless somebody accepts it."""
        return self.gates and (self.looks_worse or self.why in (reasons.BROKEN, reasons.REPLACED))

    @property
    def causes(self) -> tuple[Cause, ...]:
        return self.attribution.causes if self.attribution else ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "metric": self.metric,
            "suite": self.suite,
            "unit": self.unit,
            "better": self.better,
            "verdict": self.verdict,
            "reason": self.reason,
            "gates": self.gates,
            "reached": self.reached,
            "reference": self.reference,
            "floor": self.floor,
            "noise": self.noise,
            "error": self.error,
            "causes": [cause.to_dict() for cause in self.causes] if self.attribution else None,
            "profiled": self.attribution.taken_from or self.name if self.attribution else None,
            "runs_changed": [*map(describe, self.trace.changed)] if self.trace else None,
            "base": self.base and self.base.to_dict(),
            "head": self.head and self.head.to_dict(),
            "change": self.change and self.change._asdict(),
            "difference": self.difference and self.difference._asdict(),
            "median_difference": self.median_difference and self.median_difference._asdict(),
            "welch": self.welch and self.welch._asdict(),
            "modes": self.modes and asdict(self.modes),
            "limit": self.limit and asdict(self.limit),
        }


def is_from_harness(row: Row) -> bool:
    """Whether a harness added it: memory or import time. It is measured once, even if the suite itself is not.

    Unlike these, a suite's own benchmark of memory has a range.
    """
    exact = not row.difference or row.difference.low == row.difference.high
    return is_import(row) or (bool(row.trace) and row.metric in MEMORY and exact)


def is_import(row: Row) -> bool:
    return bool(row.trace) and row.metric == IMPORT_TIME


def is_memory(row: Row) -> bool:
    return row.metric in (*MEMORY, *COUNTERS)


@dataclass(frozen=True, eq=False)
class Comparison:
    design: Design  # where suites differ, the weakest of their designs
    rows: tuple[Row, ...]
    warnings: tuple[str, ...] = ()
    history_runs: int = 0  # the most earlier runs that any suite learned its noise from
    policy: Policy = field(default_factory=Policy)
    cpu_models: CpuModels = "same"
    not_benchmarked: tuple[Function, ...] | None = None  # changed functions that no benchmark runs, if that is known
    gaps: tuple[str, ...] = ()  # why the shards are not the whole suite, as clauses without names
    shard: str = ""  # such as "shard 2 of 4", if the comparison covers only that one

    @property
    def verdict(self) -> Verdict:
        """The worst verdict among the benchmarks that gate."""
        found = {row.verdict for row in self.rows if row.gates}
        return next((verdict for verdict in WORST_FIRST if verdict in found), "inconclusive")

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "design": self.design,
            "verdict": self.verdict,
            "warnings": list(self.warnings),
            "history_runs": self.history_runs,
            "not_benchmarked": None if self.not_benchmarked is None else [*map(describe, self.not_benchmarked)],
            "benchmarks": [row.to_dict() for row in self.rows],
        }


@dataclass(frozen=True, slots=True)
class Alert:
    """One benchmark's lasting change for the worse on a branch. Positions are indexes into the tracked runs."""

    name: str
    metric: str
    unit: str
    better: Better
    first: int
    confirmed: int
    before: float
    after: float
    change: Range | None  # None if `before` is zero
    suite: str = ""
    kind: Kind = "step"
    until: int | None = None  # where a drift has risen to so far, which may be before or after `confirmed`

    @property
    def last(self) -> int:
        """The run at which it had reached `after`."""
        return self.confirmed if self.until is None else self.until

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "metric": self.metric,
            "suite": self.suite,
            "unit": self.unit,
            "better": self.better,
            "kind": self.kind,
            "first": self.first,
            "last": self.last,
            "confirmed": self.confirmed,
            "before": self.before,
            "after": self.after,
            "change": self.change and self.change._asdict(),
        }
