"""Pass or fail. The command line, the Action and the App's checks only write what is decided here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from bot.analysis import doubts, reasons
from bot.analysis.doubts import Doubt
from bot.analysis.policy import FailOn
from bot.analysis.result import Comparison, Row
from bot.model import Identity

# Worst first. `undecided` is "could not tell", and `clear` is "measured and not slower".
State: TypeAlias = Literal["regressed", "suspect", "undecided", "clear"]


@dataclass(frozen=True)
class Decision:
    state: State
    blocks: bool
    news: bool = False  # worth a comment, for a team that wants none while nothing happens
    unmeasured: bool = False  # results that were expected are not there
    # The reasons for the state:
    worse: tuple[Row, ...] = ()  # what counts against head, and was not accepted
    doubts: tuple[Doubt, ...] = ()
    leads: tuple[Row, ...] = ()  # if nearly all rows are inconclusive: those that measured much worse

    @property
    def conclusion(self) -> Literal["failure", "neutral", "success"]:
        """For a check."""
        return "failure" if self.blocks else "success" if self.state == "clear" else "neutral"

    @property
    def exit_status(self) -> int:
        """A process has no `neutral`, so it exits with 2 if results are missing."""
        if self.unmeasured and not (self.blocks and self.state in ("regressed", "suspect")):
            return 2
        return int(self.blocks)

    def to_dict(self) -> dict[str, Any]:
        return {"state": self.state, "doubts": [doubt.reason for doubt in self.doubts]}


def decide(comparison: Comparison, *, accepted: Collection[Identity] = (), incomplete: bool = False) -> Decision:
    """For a change. It is `incomplete` if a run failed, or some results could not be found or read."""
    rows, fail_on = comparison.rows, comparison.policy.fail_on
    if comparison.shard and not rows and not incomplete:  # this shard got no benchmarks
        return Decision("clear", blocks=False)
    worse = tuple(row for row in rows if row.counts_against and row.identity not in accepted)
    tally = doubts.tally_of(comparison)
    found = list(doubts.doubts_of(tally, incomplete=incomplete))
    leads = () if worse or not all(doubt.partial for doubt in found) else doubts.leads(comparison)
    found[:0] = [doubts.unsettled(leads, comparison.design)] if leads else []

    regressed = any(row.verdict == "regressed" or row.why == reasons.BROKEN for row in worse)
    state = _state(regressed=regressed, suspect=any(row.verdict == "suspect" for row in worse), doubted=bool(found))
    # Nothing proves that it got worse, but any slowdown could hide behind new names.
    replaced = fail_on != "never" and any(row.why == reasons.REPLACED for row in worse)
    blocks = replaced or _reaches(state, fail_on)
    nothing = not (tally.measured or comparison.shard) and not any(row.why == reasons.BROKEN for row in rows)
    incomplete |= bool(comparison.gaps)
    happened = any(row.has_changed or row.counts_against or row.fails_anew for row in rows)
    # A first run, which has no baseline yet, is no news.
    news = blocks or happened or nothing or (incomplete and bool(tally.compared))
    return Decision(state, blocks, news, incomplete or nothing or replaced, worse, tuple(found), leads)


def decide_commit(*, causes_it: bool, worse: bool, found: Sequence[Doubt], fail_on: FailOn) -> Decision:
    """For a commit of a watched branch.

    Only the commit that brings a regression can fail, whatever `fail_on` is: nobody could turn the later ones green.
    """
    state = _state(regressed=causes_it, suspect=worse, doubted=bool(found))
    return Decision(state, causes_it and _reaches(state, fail_on), doubts=tuple(found))


def _state(*, regressed: bool, suspect: bool, doubted: bool) -> State:
    return "regressed" if regressed else "suspect" if suspect else "undecided" if doubted else "clear"


def _reaches(state: State, fail_on: FailOn) -> bool:
    return fail_on != "never" and get_args(State).index(state) <= get_args(State).index(fail_on)
