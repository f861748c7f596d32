"""Two profiles as one table, in which a function is the same on both sides although its lines or its path differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bot.analysis.causes.result import Calls
from bot.model import Samples
from bot.model.profile import Function, FunctionKey, Profile

Stack: TypeAlias = tuple[FunctionKey, ...]


@dataclass(frozen=True, eq=False)
class Aligned:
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
