"""What a harness would have measured and traced, written by hand."""

from dataclasses import replace

import numpy as np

from bot.formats import native
from bot.formats.rounds import Manifest
from bot.model import Benchmark, Run, Sides
from bot.model.profile import Function
from bot.model.survey import Survey, Trace


def changed(name, line=8):
    return Function(name, "lib.py", line, own=True, changed=True)


def running(*functions):
    return Trace(True, functions)


def surveyed(slowdowns, traces=None, *, rounds=6, not_benchmarked=(), shard=None, base="b" * 40):
    """A benchmark without a trace is not reached. Those that are not reached get only two rounds."""
    traces = dict.fromkeys(slowdowns, Trace(False)) | (traces or {})

    def run(number, factors):
        names = [name for name in slowdowns if number < 2 or traces[name].reached is not False]
        levels = (0.01 * factors.get(name, 1) * (1 + 0.002 * (number % (2 if factors else 3))) for name in names)
        found = zip(names, levels, strict=True)
        return Run(tuple(Benchmark(name, np.array([each]), spread=each / 100, count=9) for name, each in found))

    before = [replace(run(number, {}), commit=base) for number in range(rounds)]
    after = [run(number, slowdowns) for number in range(rounds)]
    return Sides(before, after, "paired", survey=Survey(traces, not_benchmarked, shard))


def files_of(sides, folder=""):
    """As `benchwarden run` writes them."""
    files = {f"{folder}manifest.json": Manifest(sides.base[0].commit, survey=sides.survey).dumps()}
    for side, runs in (("base", sides.base), ("head", sides.head)):
        files |= {f"{folder}{side}-{number}.json": native.dumps(run) for number, run in enumerate(runs, start=1)}
    return files


def sharded(slowdowns, parts, **options):
    """Every benchmark is reached. Shards differ in their numbers of rounds."""
    names = list(slowdowns)
    return [
        surveyed(
            {name: slowdowns[name] for name in names[part - 1 :: parts]},
            dict.fromkeys(names[part - 1 :: parts], running()),
            **{"shard": (part, parts), "rounds": 5 + part} | options,
        )
        for part in range(1, parts + 1)
    ]


def artifacts_of(shards):
    """As the Action names them."""
    return {"bench-measure-shard-{}-of-{}".format(*each.survey.shard): files_of(each) for each in shards}
