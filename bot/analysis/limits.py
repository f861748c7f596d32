"""Holds head against a rule's fixed `max` or `min`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bot.analysis import reasons
from bot.analysis.designs.choose import SuiteEstimator
from bot.analysis.estimate import Budget, Estimate, reaches_in_errors
from bot.analysis.policy import Policy, matches
from bot.analysis.result import Limit
from bot.analysis.stats import means
from bot.analysis.subjects import Subject, in_unit
from bot.analysis.verdicts import ROUNDING, Outcome, is_large
from bot.model import Design, Key, Samples, Sides


def with_limit(outcome: Outcome, limit: Limit | None) -> Outcome:
    """A broken limit is a regression, whatever the size of the change."""
    if limit is None or limit.state != "broken":
        return outcome
    return "regressed", reasons.PAST_LIMIT.of(side="above" if limit.kind == "max" else "below")


def limits_of(suite: SuiteEstimator, estimate: Estimate, budget: Budget, *, has_base: bool = True) -> dict[int, Limit]:
    """By position, for the benchmarks that have one. Of a `max` and a `min`, the one that head is past."""
    limited = [j for j, subject in enumerate(suite.subjects) if subject.has_limit]
    if not limited:
        return {}
    scale, level = suite.scale, estimate.reference + estimate.shift
    highest = np.array([subject.max for subject in suite.subjects], dtype=float)
    lowest = np.array([subject.min for subject in suite.subjects], dtype=float)
    under = np.isnan(highest) | (scale.back(level) < lowest)
    value: Samples = np.where(under, lowest, highest)
    outwards = np.where(under, -1, 1) * scale.sign  # the direction on the scale that leads past the limit
    bar = np.where(outwards > 0, estimate.bar, estimate.better_bar)

    noise = bar
    if suite.sides.design == "paired":  # pairing cancels the machine in the change, but not in head's own level
        own = means.trimmed_mean(scale.forward(suite.after), suite.trim)
        noise = np.fmax(bar, reaches_in_errors(budget, own.df)[1] * np.sqrt(own.variance))
    head_excess, base_excess = (outwards * (each - scale.forward(value)) for each in (level, estimate.reference))
    # Where base was past the limit already, only a change that counts is blamed. Of an exact count, any does.
    counts = (base_excess <= ROUNDING) | suite.exact | is_large(estimate, scale, suite.subjects)
    blamed = (counts & (outwards * estimate.shift > bar + ROUNDING)) | (not has_base)

    def limit(j: int) -> Limit:
        within = Limit("min" if under[j] else "max", float(value[j]), "within")
        if head_excess[j] > noise[j] + ROUNDING:
            return replace(within, state="broken" if blamed[j] else "inherited")
        return replace(within, state="near") if head_excess[j] > ROUNDING else within

    return {j: limit(j) for j in limited}


def limits_of_new(sides: Sides, subjects: Sequence[Subject], budget: Budget) -> dict[Key, Limit]:
    """For benchmarks that only head has. Their noise is that of head compared with itself."""
    design: Design = "separate" if sides.design == "separate" else "same-machine"
    suite = SuiteEstimator(Sides(sides.head, sides.head, design), subjects)
    return {
        subjects[j].key: limit for j, limit in limits_of(suite, suite.estimate(budget), budget, has_base=False).items()
    }


def misfits(policy: Policy, suite: str, subjects: Sequence[Subject]) -> Iterator[str]:
    """Warn of a limit that checks nothing, because its unit fits no metric of the benchmarks that it names."""
    for rule in policy.rules:
        for kind, limit in ("max", rule.max), ("min", rule.min):
            units = {each.unit for each in subjects if limit is not None and matches(rule.pattern, *each.key, suite)}
            if units and all(in_unit(limit, unit) is None for unit in units):
                measured = ", ".join(sorted(unit or "plain numbers" for unit in units)[:3])
                yield f"The `{kind}` for `{rule.pattern}` is not checked: give it the results' unit ({measured})."
