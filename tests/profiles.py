"""Profiles written by hand: each stack as `main;parse;~sorted`, where `~` marks a function outside the project."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bot.model import Run, Sides
from bot.model.profile import Function, Profile


def profile(
    costs: Mapping[str, float],
    *,
    changed: Collection[str] = (),
    calls: Mapping[str, float] | None = None,
    file: str = "lib.py",
    seed: int | None = None,
    speeds: tuple[float, ...] = (1,) * 6,
) -> Profile:
    """With a seed, the costs are the means of sampled counts. `speeds` holds the machine's speed in each round."""

    def function(name: str) -> Function:
        count = None if calls is None else calls.get(name, 1)
        if name.startswith("~"):
            return Function(name[1:], calls=count)
        return Function(name, file, 8, 12, own=True, changed=name in changed, calls=count)

    draw = (lambda cost: cost) if seed is None else np.random.default_rng(seed).poisson
    rounds = [
        {tuple(map(function, stack.split(";"))): draw(cost / speed) for stack, cost in costs.items()}
        for speed in speeds
    ]
    return Profile.of("parse_large", "cProfile", rounds, sample=0 if seed is None else 1)


def slower_sides(base: Profile, head: Profile) -> Sides:
    """Twelve rounds in which the profiles' benchmark is 30% slower, and another is unchanged."""
    noise = np.random.default_rng(0)

    def runs(level: float) -> list[Run]:
        rounds = noise.normal([level, 0.1], 0.0005, (12, 2))
        return [Run.from_samples({head.benchmark: [slow], "render": [other]}) for slow, other in rounds]

    *earlier, last = runs(0.39)
    return Sides(runs(0.3), [*earlier, replace(last, profiles=(replace(base, is_base=True), head))], "paired")
