"""A comparison's overall state. The headline, a check's conclusion and the exit status all follow from it."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from bot.analysis import Comparison, Row
from bot.report import wording
from bot.report.context import Context
from bot.report.doubts import Doubt, doubts_of, tally_of

# Worst first. `undecided` is "could not tell", and `clear` is "measured and not slower".
State: TypeAlias = Literal["regressed", "suspect", "undecided", "clear"]
_WORST_FIRST: tuple[State, ...] = ("regressed", "suspect", "undecided", "clear")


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
    doubts = tuple(doubts_of(tally_of(comparison), incomplete=bool(context.problems)))
    if worse := unaccepted(comparison, context):
        return Assessment("regressed" if any(row.verdict == "regressed" for row in worse) else "suspect", doubts)
    return Assessment("undecided" if doubts else "clear", doubts)


def unaccepted(comparison: Comparison, context: Context) -> list[Row]:
    """The regressions and suspects that count: those that are neither report-only nor accepted."""
    accepted = wording.accepted(context)
    worse = (row for row in comparison.rows if row.gates and wording.looks_worse(row))
    return [row for row in worse if wording.identity(row) not in accepted]
