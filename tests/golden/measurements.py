"""Seeded results for the golden stories."""

import json
import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    level: float
    unit: str = "ms"
    metric: str | None = None
    noise: float = 0.01  # relative standard deviation from run to run; zero for an exact count


class Machine:
    """Measures a suite, with a little noise each time.

    A suite maps each name to a time in milliseconds, a `Metric`, a list of them, or the text of an error.
    """

    def __init__(self):
        self._dice = random.Random(1)

    def measure(self, suite, *, typical=False, **facts):
        """A `typical` run lands on each level, so that chance can't change a story's verdict."""
        entries = []
        for name, outcome in suite.items():
            if isinstance(outcome, str):
                entries.append({"name": name, "error": outcome})
            else:
                for each in outcome if isinstance(outcome, list) else [outcome]:
                    entries.append(self._entry(name, each if isinstance(each, Metric) else Metric(each), typical))
        return json.dumps({"benchwarden": 1, "benchmarks": entries, **facts})

    def _entry(self, name, metric, typical):
        entry = {"name": name, "unit": metric.unit, "metric": metric.metric}
        if not metric.noise:
            return entry | {"samples": [metric.level], "exact": True}
        level = metric.level * self._dice.lognormvariate(0, 0 if typical else metric.noise)
        return entry | {"samples": [level * self._dice.lognormvariate(0, 0.005) for _ in range(10)]}


SUITE = {"parse_large": 300, "parse_small": 2.5, "render": 48, "search": 12, "startup": 85, "tokenise": 0.64}


def with_noise(suite, noise):
    return {name: Metric(level, noise=noise) for name, level in suite.items()}


def counts(allocations, memory, size):
    parse = [300, Metric(allocations, "allocs", "allocs/op", 0), Metric(memory, "B", "B/op", 0)]
    return {"parse": parse, "bundle.js": Metric(size, "B", "size", 0)}
