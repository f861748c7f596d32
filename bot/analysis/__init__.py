"""Numbers to verdicts. Pure: no I/O."""

from bot.analysis.comparison import compare, compare_suites
from bot.analysis.policy import Amount, Policy, Rule, matches
from bot.analysis.result import Alert, Comparison, Limit, Modes, Row, Side, Verdict, Welch
from bot.analysis.stopping import undecided
from bot.model.run import Range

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
