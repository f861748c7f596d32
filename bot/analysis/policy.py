"""The settings that decide what counts as a regression, and the patterns that name benchmarks."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

from bot.model import Better
from bot.model.memory import PEAK, RETAINED

FailOn: TypeAlias = Literal["regressed", "suspect", "undecided", "never"]  # the least severe state that blocks
# By default, the memory that a harness measures fails only if it grows by this share, and by so many bytes.
PLAIN_SHARE, PLAIN_BYTES = 0.2, {PEAK: 100_000, RETAINED: 32}


@dataclass(frozen=True)
class Amount:
    """A number as a config writes it. Its unit says which of a benchmark's metrics it is meant for."""

    value: float
    unit: str


@dataclass(frozen=True)
class Rule:
    """Settings for the benchmarks that `pattern` matches. None leaves a setting as it was."""

    pattern: str
    ignore: bool | None = None
    gates: bool | None = None
    min_change: float | None = None
    min_difference: float | None = None  # in the benchmark's own unit
    better: Better | None = None
    unit: str | None = None  # what the numbers are in, for formats that don't say
    max: Amount | float | None = None  # a fixed limit; a plain number is in each matching metric's own unit
    min: Amount | float | None = None


@dataclass(frozen=True)
class Policy:
    """What a team counts as a regression."""

    false_alarms: float = 0.05  # share of clean reports that may hold a regression
    min_change: float = 0.03
    min_time: float = 0.0  # seconds; a smaller difference in a time never counts
    alpha: float = 0.05  # for the plain Welch test that is shown beside each verdict
    streak: int = 3
    rules: tuple[Rule, ...] = ()  # later ones win
    fail_on: FailOn = "regressed"
    suite: str = ""  # what rules call the results that are in no suite, as on the command line

    def applies(self, rule: Rule, name: str, metric: str, suite: str) -> bool:
        return matches(rule.pattern, name, metric, suite or self.suite)


def matches(pattern: str, name: str, metric: str, suite: str = "") -> bool:
    """Match the name, "name metric" or "suite: name", in any letter case.

    Only `*` is special, since parameters put brackets and question marks in names.
    """
    escaped = pattern.casefold().replace("[", "[[]").replace("?", "[?]")
    return any(fnmatchcase(label.casefold(), escaped) for label in (name, f"{name} {metric}", f"{suite}: {name}"))
