"""What a commit's own results show, when they are judged as a pull request's are. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.analysis import Row, compare_suites
from bot.jobs.default_branch.history import History
from bot.jobs.results.sides import sides_of
from bot.report import limits, wording
from bot.report.doubts import Doubt, Tally, doubts_of, tally_of


@dataclass(frozen=True)
class Findings:
    tally: Tally = field(default_factory=Tally)
    over_limit: tuple[Row, ...] = ()
    worse_in_pairs: tuple[Row, ...] = ()

    def __add__(self, other: "Findings") -> "Findings":
        rows = self.over_limit + other.over_limit, self.worse_in_pairs + other.worse_in_pairs
        return Findings(self.tally + other.tally, *rows)

    @property
    def doubts(self) -> Sequence[Doubt]:
        doubts = list(doubts_of(self.tally))
        if self.tally.across_models and not doubts:
            return [Doubt("it ran on a CPU model that the history hardly knows")]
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
        tuple(filter(wording.looks_worse, paired)),
    )
