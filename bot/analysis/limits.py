"""Compares head with a rule's fixed `max` or `min`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bot.analysis import reasons
from bot.analysis.benchmark_rules import Subject, in_unit
from bot.analysis.designs.choose import SuiteEstimator
from bot.analysis.estimate import Budget, Estimate, reaches_in_errors
from bot.analysis.policy import Policy
from bot.analysis.result import Limit
from bot.analysis.stats import means
from bot.analysis.verdicts import ROUNDING, Outcome, is_large
from bot.model import Design, Key, Samples, Sides
from bot.model.words import some

_NAMED = 10  # limits, and other rules, that get a warning of their own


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
    # Where base was past the limit already, blame only a change above the minimum, or any change of an exact count.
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
    limits = limits_of(suite, suite.estimate(budget), budget, has_base=False)
    return {subjects[j].key: limit for j, limit in limits.items()}


def unit_warnings(policy: Policy, suite: str, subjects: Sequence[Subject]) -> Iterator[str]:
    """Warn of a limit that checks nothing, because its unit fits no metric of the benchmarks that it names."""
    for rule in policy.rules:
        for kind, limit in ("max", rule.max), ("min", rule.min):
            units = {each.unit for each in subjects if limit is not None and policy.applies(rule, *each.key, suite)}
            if units and all(in_unit(limit, unit) is None for unit in units):
                measured = some(sorted(unit or "plain numbers" for unit in units))
                yield f"The `{kind}` for `{rule.pattern}` is not checked: give it the results' unit ({measured})."


def unmatched_rule_warnings(policy: Policy, suites: Mapping[str, Sides]) -> Iterator[str]:
    """Warn of each rule that matches no benchmark, as after a typo or a rename."""
    if not policy.rules:
        return
    runs = [(suite, run) for suite, sides in suites.items() for run in sides.head]
    known = {(*key, suite) for suite, run in runs for key in run.by_key}
    known |= {(name, "time", suite) for suite, run in runs for name in run.failures}
    idle = [rule for rule in policy.rules if known and not any(policy.applies(rule, *each) for each in known)]
    limits = [rule for rule in idle if rule.max is not None or rule.min is not None]
    others = [rule for rule in idle if rule not in limits]
    for rules, noun, effect in (limits, "limit", "checks nothing"), (others, "rule", "has no effect"):
        patterns = list(dict.fromkeys(rule.pattern for rule in rules))
        for pattern in patterns[:_NAMED]:
            lacks_suite = ": " in pattern and "" in suites and not policy.suite
            remedy = "If it names a suite, say which this is with `--suite`." if lacks_suite else "Check its `match`."
            yield f"The {noun} for `{pattern}` matches no benchmark in these results, so it {effect}. {remedy}"
        if len(patterns) > _NAMED:
            yield f"The same holds for {len(patterns) - _NAMED:,} more."
