"""What a commit's own results show, when they are judged as a pull request's are. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.analysis import Row, compare_suites, reasons
from bot.analysis.doubts import Doubt, Tally, doubts_of, tally_of
from bot.jobs.branch.history import History
from bot.report import limits
from bot.results.sides import sides_of


@dataclass(frozen=True)
class Findings:
    tally: Tally = field(default_factory=Tally)
    over_limit: tuple[Row, ...] = ()
    worse_in_pairs: tuple[Row, ...] = ()
    broken: tuple[Row, ...] = ()

    def __add__(self, other: "Findings") -> "Findings":
        rows = self.over_limit + other.over_limit, self.worse_in_pairs + other.worse_in_pairs
        return Findings(self.tally + other.tally, *rows, self.broken + other.broken)

    @property
    def doubts(self) -> Sequence[Doubt]:
        # A failure that is old news to a pull request is still this branch's to mend.
        failures = self.tally.failed + self.tally.failed_on_both
        doubts = list(doubts_of(replace(self.tally, failed=failures, failed_on_both=0)))
        if self.tally.across_models and not doubts:
            return [Doubt("unknown-cpu", "it ran on a CPU model that the history hardly knows")]
        return doubts


def findings_of(history: History) -> Findings:
    """For the newest commit, and the suites of this history."""
    if not history.newest:
        return Findings()
    past = [history.runs[each.commit] for each in history.newest.past]
    suites = {suite: found.sides for suite, found in sides_of(history.newest, past).items()}
    # As in tracking, each suite gets an equal share.
    comparison = compare_suites(suites, history.policy, share=len(suites) / max(history.suites, len(suites), 1))
    rows = [row for row in comparison.rows if row.gates]
    paired = (row for row in rows if suites[row.suite].design != "separate" and not limits.is_broken(row))
    return Findings(
        tally_of(comparison),
        tuple(row for row in rows if row.limit and row.limit.state in ("broken", "inherited")),
        tuple(row for row in paired if row.looks_worse),
        tuple(row for row in rows if row.why == reasons.BROKEN),
    )
