"""A made-up suite of any size, in Benchwarden's own JSON."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from bot.demo.github import Pull, Repository, WorkflowRun


def samples(benchmarks: int, count: int, *, seed: int, slower: bool = False) -> dict[str, list[float]]:
    """Each seed is another job, with noise of its own. If `slower`, one benchmark in a hundred takes 50% longer."""
    levels = 10 ** np.random.default_rng(0).uniform(-5, 0, benchmarks)
    dice = np.random.default_rng([1, seed])
    levels *= dice.lognormal(0, 0.01) * dice.lognormal(0, 0.01, benchmarks)
    if slower:
        levels[::100] *= 1.5
    table = levels[:, None] * dice.lognormal(0, 0.03, (benchmarks, count))
    return {f"tests/test_module_{row // 25}.py::test_case[{row}]": each for row, each in enumerate(table.tolist())}


def results(named: dict[str, list[float]]) -> str:
    entries = [{"name": name, "unit": "s", "samples": values} for name, values in named.items()]
    return json.dumps({"benchwarden": 1, "benchmarks": entries})


def measure(repo: Repository, pull: Pull | None = None, *, benchmarks: int = 1000) -> WorkflowRun:
    """A finished run on a new commit of the default branch, or of a pull request that is slower."""
    if pull:
        pull.push()
    else:
        repo.commit()
    run = repo.run(pull)
    text = results(samples(benchmarks, 30, seed=run.number, slower=pull is not None))
    run.upload("bench", {"results.json": text, "commit.txt": run.checkout_sha})
    return run
