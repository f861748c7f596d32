"""CPU time and peak memory of `benchwarden compare`, as a whole process: against its peers, and as the input grows.

    python -m benchmarks.compare_speed [--rounds 5]

Needs pyperf. The commands take turns, and each figure is the median of the rounds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import suite
from benchmarks.targets import Targets

BOOTSTRAP = """
import json, sys
import numpy as np
from scipy.stats import bootstrap

def ratio(base, head, axis):
    return np.median(head, axis=axis) / np.median(base, axis=axis)

sides = [np.array([each["samples"] for each in json.load(open(path))["benchmarks"]]) for path in sys.argv[1:]]
found = bootstrap(sides, ratio, n_resamples=5000, batch=500, vectorized=True, axis=-1, method="percentile")
print(found.confidence_interval)
"""
# A child inherits its parent's peak memory on Linux, so a small process starts each command.
METER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


class Command(NamedTuple):
    arguments: list[str]  # of Python
    status: int


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def files(
    folder: Path, benchmarks: int, count: int, write: Callable[[dict[str, list[float]]], str] = suite.results
) -> list[str]:
    paths = [folder / f"{write.__name__}-{benchmarks}x{count}-{side}.json" for side in ("base", "head")]
    for seed, path in enumerate(paths):
        path.write_text(write(suite.samples(benchmarks, count, seed=seed, slower=seed == 1)))
    return list(map(str, paths))


def for_pyperf(named: dict[str, list[float]]) -> str:
    entries = [{"metadata": {"name": name}, "runs": [{"values": values}]} for name, values in named.items()]
    return json.dumps({"version": "1.0", "metadata": {"unit": "second"}, "benchmarks": entries})


def compare(paths: list[str], *options: str) -> Command:
    return Command(["-m", "bot", "compare", *paths, *options], status=1)  # it must find the slowdown


def cost(command: Command) -> Cost:
    # With bytecode, as after an ordinary install.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    metered = [sys.executable, "-c", METER, sys.executable, *command.arguments]
    done = subprocess.run(metered, env=environment, capture_output=True, text=True, check=True)
    status, seconds, megabytes = done.stdout.split()
    if int(status) != command.status or "Traceback" in done.stderr:
        raise RuntimeError(f"{command.arguments} ended with status {status}:\n{done.stderr}")
    return Cost(float(seconds), float(megabytes))


def costs(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    taken = [{name: cost(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: Cost(*map(median, zip(*(each[name] for each in taken), strict=True))) for name in commands}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commands = {
            "scipy.stats.bootstrap": Command(["-c", BOOTSTRAP, *files(folder, 1000, 30)], 0),
            "pyperf compare_to": Command(["-m", "pyperf", "compare_to", *files(folder, 1000, 30, for_pyperf)], 0),
        }
        for size in (1000, 30), (10_000, 30), (1000, 300), (1, 10_000), (1, 100_000):
            name, paths = "{:,} x {:,}".format(*size), files(folder, *size)
            commands[name] = compare(paths)
            commands[f"{name}, JSON"] = compare(paths, "--format", "json")  # with each row's bootstrap and t-test
        found = costs(commands, rounds)

    for name, each in found.items():
        print(f"  {name:<24}{each.seconds:7.2f} s of CPU{each.megabytes:7.0f} MB")
    for form in "", ", JSON":
        ours = found[f"1,000 x 30{form}"].seconds
        targets.at_least(f"Times faster than SciPy{form}", found["scipy.stats.bootstrap"].seconds / ours, 8)
        for small, large in ("1,000 x 30", "10,000 x 30"), ("1,000 x 30", "1,000 x 300"), ("1 x 10,000", "1 x 100,000"):
            before, after = found[small + form], found[large + form]
            targets.at_most(f"Time, {large} over {small}{form}", after.seconds / before.seconds, 12)
            targets.at_most(f"Memory, {large} over {small}{form}", after.megabytes / before.megabytes, 12)
        targets.at_most(f"MB for 10,000 x 30{form}", found[f"10,000 x 30{form}"].megabytes, 500)
    targets.at_least("Times faster than pyperf", found["pyperf compare_to"].seconds / found["1,000 x 30"].seconds, 1)
    targets.exit()


if __name__ == "__main__":
    main()
