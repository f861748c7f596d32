"""Numbers to verdicts. Pure: no I/O."""

from bot.analysis.policy import Policy, Rule, matches
from bot.analysis.result import Alert, Comparison, Range, Row, Series, Side, Streak, Trend, Verdict, Welch

__all__ = [
    "Alert",
    "Comparison",
    "Policy",
    "Range",
    "Row",
    "Rule",
    "Series",
    "Side",
    "Streak",
    "Trend",
    "Verdict",
    "Welch",
    "matches",
]
