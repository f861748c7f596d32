"""Takes the measurements that duet.py scores, and keeps each trial as a JSON file. A stopped run can be resumed."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from bot.measure.process.launcher import Command, Launcher, run_together

UNITS = 550  # about 0.1 s
FEW_UNITS = 50
ROUNDS = 30
BIAS_TRIALS = 5
# Works the core and the caches in bursts of up to two seconds, with pauses as long, as other jobs on a host do.
NEIGHBOUR = """
import random, time
memory = bytearray(64 << 20)
while True:
    until = time.monotonic() + random.uniform(0, 2)
    while time.monotonic() < until:
        size = 1 << random.randrange(12, 24)
        start = random.randrange(len(memory) - size)
        memory[start:start + size] = bytes(size)
        sum(range(size >> 6))
    time.sleep(random.uniform(0, 2))
"""


def workload(units):
    script = Path(__file__).with_name("duet_workload.py")
    return Command([sys.executable, "-I", "-S", str(script), str(units)], os.environ, "The workload")


@contextmanager
def busy_neighbour():
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR], start_new_session=True) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()


def start_up_cost(runner):
    """What the command costs besides its units of work, in units. From solo runs, so it owes nothing to a duet."""
    logs = [np.log(runner.run(workload(FEW_UNITS)).cpu / runner.run(workload(UNITS)).cpu) for _ in range(120)]
    ratio = np.exp(np.mean(logs))  # (cost + FEW_UNITS) / (cost + UNITS)
    return float((ratio * UNITS - FEW_UNITS) / (1 - ratio))


def rounds(runners, units, scratch, *, duet):
    usages = {"base": [], "head": []}
    for number in range(ROUNDS):
        order = ("head", "base") if number % 2 else ("base", "head")
        commands = [(runners[side], workload(units[side])) for side in order]
        used = run_together(commands) if duet else [runner.run(command) for runner, command in commands]
        for side, usage in zip(order, used, strict=True):
            inner_cpu, inner_wall = map(float, (scratch / side).read_text().split())
            whole = {"wall": usage.wall, "cpu": usage.cpu, "memory": usage.memory}
            usages[side].append({**whole, "inner cpu": inner_cpu, "inner wall": inner_wall})
    return usages


def hyperfine(units, scratch):
    export = scratch / "hyperfine.json"
    commands = [shlex.join(workload(count).argv) for count in units.values()]
    options = ["--warmup", "1", "--runs", str(ROUNDS), "--export-json", export]
    subprocess.run(["hyperfine", *options, *commands], check=True, capture_output=True)
    return {
        side: result["times"] for side, result in zip(units, json.loads(export.read_text())["results"], strict=True)
    }


def measure(folder, trials):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(busy_neighbour())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        runners = {
            side: stack.enter_context(Launcher(scratch, log=scratch / side, timeout=60)) for side in ("base", "head")
        }
        saved_cost = folder / "start-up.json"
        if not saved_cost.exists():
            saved_cost.write_text(json.dumps(start_up_cost(runners["base"])))
        whole = UNITS + json.loads(saved_cost.read_text())
        for trial in range(trials):
            for percent in (0, 3, 10, 50) if trial < BIAS_TRIALS else (0, 3):
                path = folder / f"trial-{trial}-{percent}.json"
                if path.exists():
                    continue
                added = round(whole * percent / 100)
                units = {"base": UNITS, "head": UNITS + added}
                result = {"percent": percent, "added": added / whole, "load": os.getloadavg()[0]}
                result["duet"] = rounds(runners, units, scratch, duet=True)
                result["alternate"] = rounds(runners, units, scratch, duet=False)
                if percent <= 3:
                    result["hyperfine"] = hyperfine(units, scratch)
                path.write_text(json.dumps(result))
                print(f"trial {trial + 1} of {trials}, +{percent}%", file=sys.stderr)
