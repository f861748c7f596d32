"""Takes each step of the history model out in turn: `python -m benchmarks.ablation HISTORY...`.

A HISTORY is anything that `benchwarden backtest` reads. Each variant's bar is tuned to the same false alarms, so a row
shows only what the step adds to detection. It prints the table of docs/figures.md.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from types import ModuleType
from unittest.mock import patch

import numpy as np

from bot import Policy, Run
from bot.analysis.forecast import cpu_models, judging, machine_speed, prediction, smoothing, weights
from bot.formats import load_suites
from bot.history.backtest import Replay
from bot.model import Samples

Change = tuple[ModuleType, str, object]

NEVER = 1e6  # a limit that nothing reaches
SLOWDOWNS = (0.1, 0.25, 0.5)
STRIDE, MOST_STRIDES = 1.2, 8  # of the search for a bar
# A bar is the mean of those for three rates of false alarms, since a few dozen events decide where any one lies.
IN_ONE_JOB = (0.025, 0.035, 0.045)
ON_BRANCH = (0.006, 0.008, 0.01)

_on_one_model = cpu_models.on_one_model


def _without_models(levels: Samples, cpus: Sequence[str | None], *others: object) -> cpu_models.OnOneModel:
    return cpu_models.OnOneModel(levels, np.zeros_like(levels), np.zeros_like(levels))


VARIANTS: dict[str, list[Change]] = {
    "Nothing": [],
    "CPU offsets": [(cpu_models, "on_one_model", _without_models)],
    "`SWITCHES` (all switches count)": [(cpu_models, "SWITCHES", None)],
    "`FIRST_RUNS` (one)": [(cpu_models, "FIRST_RUNS", 1)],
    "The latest two switches": [
        (
            cpu_models,
            "on_one_model",
            lambda *given: replace(_without_models(*given), levels=_on_one_model(*given).levels),
        )
    ],
    "The machine's effect": [(machine_speed, "machine_effect", lambda levels, timed: 0)],
    "`FEWEST_BENCHMARKS` (no common move)": [(machine_speed, "FEWEST_BENCHMARKS", NEVER)],
    "`MOST_OWN_MOVE`": [(machine_speed, "MOST_OWN_MOVE", NEVER)],
    "`RIDGE` (0.1)": [(machine_speed, "RIDGE", 0.1)],
    "`WINDOW` (all runs count)": [(machine_speed, "WINDOW", weights.MOST_RUNS)],
    "`RECENT` (the base run alone)": [
        (prediction, "RECENT", 1),
        (smoothing, "RECENT", 1),
        (prediction, "follow_steps", lambda *_: None),
    ],
    "`DISCOUNT` (equal weights)": [(smoothing, "DISCOUNT", 1)],
    "`OUTLIER`": [(weights, "OUTLIER", NEVER)],
    "`STEP` (the level follows no step)": [(smoothing, "STEP", NEVER)],
    "`HALF_LIFE` (all runs count alike)": [(weights, "HALF_LIFE", NEVER)],
    "`LEAST_NOISE` (0.01%)": [(weights, "LEAST_NOISE", 1e-4)],
    "Overdispersion": [(prediction, "_overdispersion", np.ones_like)],
    "`MOST_SCATTER`": [(prediction, "MOST_SCATTER", NEVER)],
    "`PRIOR` (0.1)": [(prediction, "PRIOR", 0.1)],
    "The tail factor": [(prediction, "_tail_factor", lambda scores: np.full_like(scores, 0.7))],
    "`MOST_TAIL`": [(prediction, "MOST_TAIL", NEVER)],
    "`TAIL_DF` (normal errors)": [(prediction, "TAIL_DF", 1000), (judging, "TAIL_DF", 1000)],
    "The base run as a second level": [(judging, "with_base_run", lambda estimate, base: estimate)],
    "The plain view": [(judging, "PLAIN", NEVER)],
    "`PLAIN` (one)": [(judging, "PLAIN", 1)],
    "The weakest job (the median alone)": [(judging, "_weakest", lambda values: np.median(values, axis=0))],
}


def in_one_job(replays: Sequence[Replay]) -> float:
    bar = tuned("ONE_JOB", IN_ONE_JOB, lambda: [each.false_alarms(1) for each in replays])
    with patch.object(judging, "ONE_JOB", bar):
        return float(np.mean([each.caught(1, size) for each in replays for size in SLOWDOWNS]))


def on_branch(replays: Sequence[Replay]) -> float:
    bar = tuned(
        "SEVERAL_JOBS", ON_BRANCH, lambda: [each.false_alerts(each.finder.alerts(each.streak)) for each in replays]
    )
    with patch.object(judging, "SEVERAL_JOBS", bar):
        return float(np.mean([each.caught_on_branch(size) for each in replays for size in SLOWDOWNS]))


def tuned(constant: str, rates: Sequence[float], false_alarms: Callable[[], list[float]]) -> float:
    """The value of a constant of `judging` at which the histories' mean false alarms are at the `rates`."""

    @cache
    def rate(strides: int) -> float:
        with patch.object(judging, constant, getattr(judging, constant) * STRIDE**strides):
            return float(np.mean(false_alarms()))

    high = next((strides for strides in range(MOST_STRIDES) if rate(strides) <= min(rates)), MOST_STRIDES)
    low = next((strides for strides in range(high, -MOST_STRIDES, -1) if rate(strides) >= max(rates)), -MOST_STRIDES)
    tried = range(high, low - 1, -1)
    return float(getattr(judging, constant) * STRIDE ** np.interp(rates, list(map(rate, tried)), tried).mean())


def rows(histories: Sequence[Sequence[Run]], names: Sequence[str]) -> Iterator[str]:
    whole = None
    for name in names:
        with ExitStack() as stack, np.errstate(all="ignore"):
            for change in VARIANTS[name]:
                stack.enter_context(patch.object(*change))
            replays = [Replay("", runs, Policy()) for runs in histories]
            found = 100 * np.array([in_one_job(replays), on_branch(replays)])
        cells = [f"{share:.1f}%" for share in found] if whole is None else [f"{gap:+.1f}" for gap in found - whole]
        whole = found if whole is None else whole
        yield f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", nargs="+", metavar="HISTORY")
    parser.add_argument("--only", default="", help="Only the variants with this in their name.")
    given = parser.parse_args()
    histories = [runs for path in given.histories for runs in load_suites(path).values()]
    print("| Taken out | One job | On the branch |\n|---|--:|--:|")
    for row in rows(histories, [name for name, changes in VARIANTS.items() if given.only in name or not changes]):
        print(row, flush=True)


if __name__ == "__main__":
    main()
