"""Refuses what a Python caller can get wrong, and says what to do instead."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import get_args

from bot.analysis.policy import Amount, FailOn, Policy, Rule
from bot.model import Better, Design, InputError, Run, Sides


def as_runs(runs: Iterable[Run], name: str) -> list[Run]:
    if isinstance(runs, Run):
        raise InputError(f"{name} must be a list of runs. Write [run] for a single one.")
    listed = list(runs) if isinstance(runs, Iterable) else None
    if listed is None or not all(isinstance(run, Run) for run in listed):
        raise InputError(f"{name} must be a list of runs. Make each with load(path) or Run.from_samples(...).")
    return listed


def check_sides(sides: Sides) -> None:
    if sides.design not in get_args(Design):
        raise InputError(f"Unknown design {sides.design!r}. Use 'paired', 'same-machine' or 'separate'.")
    if sides.design == "paired" and sides.base and sides.head and len(sides.base) != len(sides.head):
        raise InputError(
            f"A paired comparison needs one head run for each base run, but got {len(sides.base)} of base "
            f"and {len(sides.head)} of head. Drop the unfinished round, or use the same-machine design."
        )
    if sides.sequential and sides.design != "paired":
        raise InputError("Only paired rounds can be sequential. Use design='paired', or leave out sequential.")


def check_policy(policy: Policy) -> None:
    if not isinstance(policy, Policy):
        raise InputError("policy must be a Policy, such as Policy(min_change=0.05).")
    for name in ("false_alarms", "alpha"):
        share = getattr(policy, name)
        if not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise InputError(f"{name} must be above 0 and at most 0.5, not {share!r}. Write 0.05 for one in twenty.")
    if policy.fail_on not in get_args(FailOn):
        raise InputError(f"fail_on must be 'regressed', 'suspect', 'undecided' or 'never', not {policy.fail_on!r}.")
    if not (isinstance(policy.streak, Integral) and policy.streak >= 1):
        raise InputError(f"streak must be a whole number of runs, 1 or more, not {policy.streak!r}.")
    _check_size("min_change", policy.min_change)
    _check_size("min_time", policy.min_time)
    if not isinstance(policy.rules, tuple | list):
        raise InputError("rules must be a tuple of rules, such as (Rule('parse*', min_change=0.1),).")
    for rule in policy.rules:
        _check_rule(rule)


def _check_rule(rule: Rule) -> None:
    if not (isinstance(rule, Rule) and isinstance(rule.pattern, str)):
        raise InputError("Each rule must be a Rule with a pattern, such as Rule('parse*', min_change=0.1).")
    if rule.better not in (None, *get_args(Better)):
        raise InputError(f"better must be 'lower' or 'higher' in the rule for {rule.pattern!r}, not {rule.better!r}.")
    for name in ("min_change", "min_difference"):
        if (size := getattr(rule, name)) is not None:
            _check_size(f"{name} in the rule for {rule.pattern!r}", size)
    for name in ("max", "min"):
        if (limit := getattr(rule, name)) is not None:
            _check_size(f"{name} in the rule for {rule.pattern!r}", limit.value if isinstance(limit, Amount) else limit)


def _check_size(name: str, size: object) -> None:
    if not (isinstance(size, Real) and 0 <= float(size) < math.inf):
        raise InputError(f"{name} must be a number, 0 or more, not {size!r}.")
