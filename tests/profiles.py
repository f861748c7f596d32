"""Profiles written by hand: each stack as `main;parse;~sorted`, where `~` marks a function outside the project."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bot.formats import native
from bot.formats.profiles import stored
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


def pull_with_profiles(repo):
    """A pull request that changes `fold` on line 5, and what `run --profile` wrote for a merge that has it on line 8.

    The profile marks the wrong function as changed, so only GitHub's diff gives the right one.
    """
    source = "import os\n\n\n\ndef fold(items):\n    total = 0\n    total += 1\n    return total\n"
    repo.commit(files={"lib.py": source})
    pull, source = repo.open_pull("change"), source.replace("+= 1", "+= 2")
    repo.commit("change", files={"lib.py": source})
    merge = repo.commits.add([pull.base_sha, pull.head_sha], {"lib.py": "#\n" * 3 + source}, "Merge", "web-flow")

    costs = {"main;fold": 400, "main;render": 600}
    sides = slower_sides(profile(costs), profile(costs | {"main;fold": 700}, changed=["render"]))
    files = {stored.NAME: stored.dumps(sides.head[-1].profiles)}
    for side, runs in (("base", sides.base), ("head", sides.head)):
        files |= {f"{side}-{number}.json": native.dumps(run) for number, run in enumerate(runs, start=1)}
    return pull, files | {"manifest.json": json.dumps({"benchwarden_rounds": 1, "head": merge})}
