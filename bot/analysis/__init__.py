"""Numbers to verdicts. Pure: no I/O."""

from bot.analysis.comparison import compare, compare_suites, decided
from bot.analysis.policy import Policy, Rule, matches
from bot.analysis.result import Alert, Comparison, Modes, Range, Row, Series, Side, Streak, Trend, Verdict, Welch
from bot.analysis.trend import has_recovered, track, trends

__all__ = [
    "Alert",
    "Comparison",
    "Modes",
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
    "compare",
    "compare_suites",
    "decided",
    "has_recovered",
    "matches",
    "track",
    "trends",
]
