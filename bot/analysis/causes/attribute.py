"""Compares two profiles, and finds the function that is responsible for each added cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bot.analysis.causes.result import Attribution, Calls, Cause, Frame
from bot.analysis.stats import student_t
from bot.model import Samples
from bot.model.profile import Function, FunctionKey, Profile

CHANCE = 0.01  # of naming any cause where there is none
MOST_CAUSES = 5
LEAST_SHARE = 0.05  # of the added cost, for a cause
_LEAST_DRAWN = 0.002  # of head's cost, for a frame of the tree
# Two processes that run the same code differ a little, and in the same way in every round.
LEAST_OF_WHOLE = 0.01
LEAST_OF_PART = 0.05
# Samples that follow each other are alike. Several rounds show by how much; for one round, this is assumed.
ONE_ROUND_INFLATION = 1.5

Stack: TypeAlias = tuple[FunctionKey, ...]


@dataclass(frozen=True, eq=False)
class Aligned:
    """Two profiles as one table. A function is the same on both sides, even if its lines or its path differ."""

    in_base: Mapping[FunctionKey, Function]  # by head's key, where head has the function
    in_head: Mapping[FunctionKey, Function]
    stacks: list[Stack]
    base: Samples  # a row for each stack and a column for each round
    head: Samples
    counted: bool  # the numbers of calls can be compared

    def function(self, key: FunctionKey) -> Function:
        return self.in_head.get(key) or self.in_base[key]

    def is_shared(self, key: FunctionKey) -> bool:
        return key in self.in_base and key in self.in_head

    def calls(self, key: FunctionKey) -> Calls | None:
        base, head = (side[key].calls if key in side else 0 for side in (self.in_base, self.in_head))
        return Calls(base, head) if self.counted and base is not None and head is not None else None


def align(base: Profile, head: Profile) -> Aligned:
    in_head = {function.key: function for function in head.functions}
    moved = _moved(base.functions, in_head)
    base_keys = [moved.get(function.key, function.key) for function in base.functions]
    head_keys = [function.key for function in head.functions]

    row_of: dict[Stack, int] = {}
    rows = [
        [row_of.setdefault(tuple(keys[frame] for frame in stack), len(row_of)) for stack in profile.stacks]
        for profile, keys in ((base, base_keys), (head, head_keys))
    ]
    rounds = min(base.costs.shape[1], head.costs.shape[1])
    costs = np.zeros((2, len(row_of), rounds))
    for side, profile in enumerate((base, head)):
        np.add.at(costs[side], rows[side], profile.costs[:, :rounds])
    costs = costs[:, :, costs.sum(axis=1).all(axis=0)]  # a short round can pass without a sample
    counted = head.equal_work and any(each.calls is not None for each in head.functions)
    in_base = dict(zip(base_keys, base.functions, strict=True))
    return Aligned(in_base, in_head, list(row_of), costs[0], costs[1], counted)


def _moved(base: Iterable[Function], in_head: Mapping[FunctionKey, Function]) -> dict[FunctionKey, FunctionKey]:
    """Head's key for each function of base that is now in another file, or in another copy of the same file."""
    base_keys = {function.key for function in base}
    moved: dict[FunctionKey, FunctionKey] = {}
    for parts in (3, 2, 1, 0):  # of the path that must agree, from its end
        gone = _by_ending(base_keys - in_head.keys() - moved.keys(), parts)
        new = _by_ending(in_head.keys() - base_keys - set(moved.values()), parts)
        moved |= {old[0]: new[name][0] for name, old in gone.items() if len(old) == len(new.get(name, ())) == 1}
    return moved


def _by_ending(keys: Iterable[FunctionKey], parts: int) -> dict[tuple[str, ...], list[FunctionKey]]:
    groups = defaultdict(list)
    for name, file in keys:
        groups[name, *file.split("/")[::-1][:parts]].append((name, file))
    return groups


class Blame(NamedTuple):
    function: FunctionKey
    through: FunctionKey | None  # the callee that the cost is in; None for the function's own code


def blame(stack: Stack, profiles: Aligned) -> Blame:
    """The project's innermost function, or the changed function whose calls led there.

    A stack without any of the project's code is blamed on its innermost function.
    """
    own = [depth for depth, key in enumerate(stack) if profiles.function(key).own]
    if not own:
        return Blame(stack[-1], None)
    depth = own[_responsible([stack[depth] for depth in own], profiles)]
    # A comprehension or a closure in between says less than the function that it calls.
    callees = (key for key in stack[depth + 1 :] if not key[0].startswith(f"{stack[depth][0]}."))
    return Blame(stack[depth], next(callees, None))


def _responsible(own: list[FunctionKey], profiles: Aligned) -> int:
    changed = [profiles.function(key).changed for key in own]
    if not any(changed):
        return len(own) - 1
    index = max(index for index, is_changed in enumerate(changed) if is_changed)
    # A function that was renamed, or split off its caller, would seem to add its whole cost. So blame its caller.
    while index and changed[index - 1] and not profiles.is_shared(own[index]):
        index -= 1
    below = [profiles.calls(key) for key in own[index + 1 :]]
    if all(calls and calls.base == calls.head for calls in below):
        return len(own) - 1  # the changed function calls its callees as often as before
    return index


def attribute(base: Profile, head: Profile, slowdown: float) -> Attribution | None:
    """`slowdown` is the measured rise in cost, such as 0.2. None if a profile is empty."""
    profiles = align(base, head)
    if not profiles.base.size:
        return None
    ledger = _BlamedCosts(profiles, base.sample, head.sample, base.equal_work and head.equal_work, slowdown)
    causes = ledger.causes(by_line=head.metric != "time")
    return Attribution(head.profiler, causes, _tree(profiles, ledger.slowdown))


@dataclass(frozen=True, eq=False)
class Costs:
    """One side's costs. `parts` has a row for each part and a column for each round, and `total` sums each round."""

    parts: Samples
    total: Samples
    sample: float

    @property
    def share(self) -> Samples:
        share: Samples = (self.parts / self.total).mean(axis=1)
        return share

    @property
    def share_variance(self) -> Samples:
        """From sampling alone: that of a binomial, with one sample added each way so that it is never zero."""
        if not self.sample:
            return np.zeros(len(self.parts))
        samples = self.total.sum() / self.sample + 2
        share = (self.parts.sum(axis=1) / self.sample + 1) / samples
        variance: Samples = share * (1 - share) / samples
        return variance


def grew_outright(base: Costs, head: Costs, chance: Samples) -> NDArray[np.bool_]:
    """Whether the part costs more. This needs equal work, and finds little if the machine's speed varies much."""
    added = (head.parts - base.parts) / ((base.total + head.total) / 2)
    return _is_large(added.mean(axis=1), base) & _is_clear(added, base, head, chance)


def grew_in_share(base: Costs, head: Costs, chance: Samples) -> NDArray[np.bool_]:
    """Whether the part's share grew. This works with any work and speed, but not for a share near 100%."""
    added = (head.share - base.share) / np.maximum(1 - head.share, LEAST_OF_WHOLE)  # if the rest stayed as it was
    return _is_large(added, base) & _is_clear(head.parts / head.total - base.parts / base.total, base, head, chance)


def _is_large(added: Samples, base: Costs) -> NDArray[np.bool_]:
    return added >= np.maximum(LEAST_OF_WHOLE, LEAST_OF_PART * base.share)


def _is_clear(differences: Samples, base: Costs, head: Costs, chance: Samples) -> NDArray[np.bool_]:
    """A one-sided paired t-test over the rounds, whose variance is at least that of the sampling."""
    rounds = differences.shape[1]
    variance = base.share_variance + head.share_variance
    if rounds == 1:
        variance, df = variance * ONE_ROUND_INFLATION**2, student_t.NORMAL
    else:
        variance, df = np.maximum(variance, differences.var(axis=1, ddof=1) / rounds), rounds - 1
    clear: NDArray[np.bool_] = differences.mean(axis=1) > student_t.critical(chance, df) * np.sqrt(variance)
    return clear


class _BlamedCosts:
    """The cost of each blamed function on both sides, and of each of its parts: its own code, and each callee."""

    def __init__(
        self, profiles: Aligned, base_sample: float, head_sample: float, equal_work: bool, slowdown: float
    ) -> None:
        self._profiles, self._equal_work = profiles, equal_work
        self._samples = base_sample, head_sample
        self._rows: dict[FunctionKey, dict[Blame, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, stack in enumerate(profiles.stacks):
            blamed = blame(stack, profiles)
            self._rows[blamed.function][blamed].append(row)

        base, head = self._costs([range(len(profiles.stacks))])
        self._whole_grew = bool(grew_outright(base, head, np.array([CHANCE]))[0])
        # A profiler slows some code more than other code, so the profiles' own totals are the better scale if known.
        self.slowdown = (head.total / base.total).mean() - 1 if equal_work and self._whole_grew else slowdown

    def causes(self, *, by_line: bool) -> tuple[Cause, ...]:
        """`by_line` is for a profile of memory, in which a function's parts are its lines."""
        functions = [key for key in self._rows if key in self._profiles.in_head]
        base, head = self._costs([self._all_rows(key) for key in functions])
        added = self._added(base, head)
        grew = self._grew(functions, base, head)

        parts = [part for key in functions if len(self._rows[key]) > 1 for part in self._rows[key]]
        part_costs = self._costs([self._rows[part.function][part] for part in parts])
        part_added = self._added(*part_costs)
        index = {key: number for number, key in enumerate(functions)}
        # One part can grow clearly where the whole is too noisy. It doesn't count if the cost only moved between parts.
        for number in np.flatnonzero(self._grew([part.function for part in parts], *part_costs)):
            whole = index[parts[number].function]
            grew[whole] |= added[whole] >= part_added[number] / 2

        found = [number for number in np.argsort(-added) if grew[number] and added[number] > 0]
        # Work without a caller in the project, such as a garbage collector's, follows from what the project does.
        found = [number for number in found if self._profiles.function(functions[number]).own] or found
        total = max(self.slowdown, added[found].sum())
        return tuple(
            self._line(functions[number], added[number] / total)
            if by_line
            else self._cause(functions[number], added[number], base.share[number], total)
            for number in found[:MOST_CAUSES]
            if added[number] >= LEAST_SHARE * total
        )

    def _line(self, key: FunctionKey, share: float) -> Cause:
        function, parts = self._profiles.function(key), self._rows[key]
        through = list(parts)[self._added(*self._costs(list(parts.values()))).argmax()].through
        if not (through and through[0].startswith(prefix := f"{function.name}: ")):
            return Cause(function, float(share))
        line = self._profiles.function(through)
        return Cause(replace(function, line=line.line), float(share), source=line.name.removeprefix(prefix))

    def _cause(self, key: FunctionKey, added: float, before: float, total: float) -> Cause:
        profiles, parts = self._profiles, self._rows[key]
        part_added = self._added(*self._costs(list(parts.values())))
        through = list(parts)[part_added.argmax()].through if part_added.max() > added / 2 else None
        calls = profiles.calls(key)
        return Cause(
            profiles.function(key),
            float(added / total),
            calls,
            more_often=bool(calls and before * (calls.head - calls.base) >= calls.base * added / 2),
            through=profiles.function(through) if through else None,
            through_calls=profiles.calls(through) if through else None,
        )

    def _grew(self, functions: Sequence[FunctionKey], base: Costs, head: Costs) -> NDArray[np.bool_]:
        """Bonferroni's correction, in which the few changed functions get as much of `CHANCE` as all the others."""
        changed = np.array([self._profiles.function(key).changed for key in functions], dtype=bool)
        tested = head.share >= LEAST_OF_WHOLE / 2
        rivals = np.where(changed, (tested & changed).sum(), (tested & ~changed).sum())
        chance = CHANCE / 4 / np.maximum(rivals, 1)
        if self._equal_work:
            return grew_in_share(base, head, chance) | grew_outright(base, head, chance)
        # Even with unequal work: if the rest is too small to hold half of the added cost, this part holds most of it.
        holds_nearly_all = (1 - head.share) * (1 + self.slowdown) < self.slowdown / 2
        return grew_in_share(base, head, chance) | (holds_nearly_all & self._whole_grew)

    def _added(self, base: Costs, head: Costs) -> Samples:
        """As a share of base's whole cost."""
        added: Samples = head.share * (1 + self.slowdown) - base.share
        return added

    def _all_rows(self, key: FunctionKey) -> list[int]:
        return [row for rows in self._rows[key].values() for row in rows]

    def _costs(self, groups: Sequence[Sequence[int]]) -> tuple[Costs, Costs]:
        def side(costs: Samples, sample: float) -> Costs:
            parts = np.array([costs[list(rows)].sum(axis=0) for rows in groups]).reshape(-1, costs.shape[1])
            return Costs(parts, costs.sum(axis=0), sample)

        return side(self._profiles.base, self._samples[0]), side(self._profiles.head, self._samples[1])


def _tree(profiles: Aligned, slowdown: float) -> Frame:
    base, head = ((costs / costs.sum(axis=0)).mean(axis=1) for costs in (profiles.base, profiles.head))
    stacks = list(zip(profiles.stacks, base.tolist(), (head * (1 + slowdown)).tolist(), strict=True))

    def frame(function: Function, below: Sequence[tuple[Stack, float, float]], depth: int) -> Frame:
        by_callee = defaultdict(list)
        for each in below:
            if len(each[0]) > depth:
                by_callee[each[0][depth]].append(each)
        callees = [
            frame(profiles.function(key), group, depth + 1)
            for key, group in sorted(by_callee.items())
            if sum(each[2] for each in group) >= _LEAST_DRAWN * (1 + slowdown)
        ]
        return Frame(function, sum(each[1] for each in below), sum(each[2] for each in below), callees)

    return frame(Function("all"), stacks, 0)
