"""The decision on a report's comparison."""

from bot.analysis import Comparison
from bot.analysis.decision import Decision, State, decide
from bot.report.context import Context
from bot.report.words import wording

__all__ = ["State", "assess"]


def assess(comparison: Comparison, context: Context = Context()) -> Decision:  # noqa: B008 (frozen)
    return decide(comparison, accepted=wording.accepted(context), incomplete=bool(context.problems))
