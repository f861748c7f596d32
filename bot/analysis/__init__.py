"""Numbers to verdicts. Pure: no I/O."""

from bot.analysis.comparison import compare, compare_suites
from bot.analysis.policy import Amount, Policy, Rule, matches
from bot.analysis.result import Alert, Comparison, Limit, Modes, Range, Row, Series, Side, Streak, Trend, Verdict, Welch
from bot.analysis.stopping import undecided
from bot.analysis.trend import track, trends

__all__ = [
    "Alert",
    "Amount",
    "Comparison",
    "Limit",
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
    "matches",
    "track",
    "trends",
    "undecided",
]
