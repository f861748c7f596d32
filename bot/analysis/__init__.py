"""Numbers to verdicts. Pure: no I/O."""

from bot.analysis.comparison import compare, compare_suites
from bot.analysis.policy import Amount, Policy, Rule, matches
from bot.analysis.result import Alert, Comparison, Limit, Modes, Range, Row, Side, Verdict, Welch
from bot.analysis.stopping import undecided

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
    "Side",
    "Verdict",
    "Welch",
    "compare",
    "compare_suites",
    "matches",
    "undecided",
]
