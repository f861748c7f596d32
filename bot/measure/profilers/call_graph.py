"""Stacks from a profiler that records only who calls whom, as cProfile and callgrind do.

A function's own cost is shared among its callers by what each spent in it, and so on up to the root. As in gprof, this
assumes that a call costs the same whatever led to its caller.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from bot.model.profile import Function, Stacks

_LEAST_SHARED = 0.0005  # of the whole cost. Less goes to the costliest caller alone, which bounds the number of stacks.


@dataclass
class CallGraph:
    own_cost: Counter[Function] = field(default_factory=Counter)
    calls: Counter[Function] = field(default_factory=Counter)
    # For each caller, what each callee cost it, with the callee's own callees.
    callees: dict[Function, Counter[Function]] = field(default_factory=lambda: defaultdict(Counter))

    def stacks(self) -> Stacks:
        callers = self._callers_without_cycles()
        least = _LEAST_SHARED * self.own_cost.total()
        counted = {each: replace(each, calls=self.calls[each]) for each in self._functions()}
        stacks = {}
        pending: list[tuple[tuple[Function, ...], float]] = [((each,), cost) for each, cost in self.own_cost.items()]
        while pending:
            stack, cost = pending.pop()
            if not (above := callers.get(stack[0])):
                stacks[tuple(counted[each] for each in stack)] = cost
                continue
            total = above.total()
            (costliest, _), *others = above.most_common()
            shares = {caller: cost * spent / total for caller, spent in others if cost * spent >= least * total}
            shares[costliest] = cost - sum(shares.values())
            pending += [((caller, *stack), share) for caller, share in shares.items()]
        return stacks

    def _functions(self) -> set[Function]:
        return {*self.own_cost, *self.callees, *(each for callees in self.callees.values() for each in callees)}

    def _callers_without_cycles(self) -> dict[Function, Counter[Function]]:
        """A depth-first search, costliest callee first, that leaves out the calls back to a function on its path."""
        called = {callee for caller, callees in self.callees.items() for callee in callees if callee != caller}
        roots = sorted(self.callees, key=lambda each: (each in called, -self.callees[each].total()))
        callers: dict[Function, Counter[Function]] = defaultdict(Counter)
        seen: set[Function] = set()
        for root in roots:
            # Each function on the path, with the callees that are still to visit.
            path = {} if root in seen else {root: self.callees[root].most_common()[::-1]}
            seen.add(root)
            while path:
                caller = next(reversed(path))
                if not path[caller]:
                    del path[caller]
                    continue
                callee, spent = path[caller].pop()
                if callee not in path:
                    callers[callee][caller] = max(spent, 1)
                if callee not in seen:
                    seen.add(callee)
                    path[callee] = self.callees.get(callee, Counter()).most_common()[::-1]
        return callers
