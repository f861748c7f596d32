"""What the Action costs beyond set-up and measuring: seconds with nothing cached, and calls to GitHub's API.

    python -m benchmarks.action_overhead

It takes the steps of action.yml in a shallow clone, with two rounds of a command that does nothing. The checkout of
Benchwarden has no bytecode, and the packages come from PyPI. GitHub's own upload of the artifact is not included.
"""

import asyncio
import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

from tests.action.jobs import (
    DEFAULTS,
    ROOT,
    Runner,
    checkout_of_pull_request,
    commit,
    copy_of_the_action,
    git,
    pull_event,
)
from tests.stand_in import FullStandIn

STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
INPUTS = DEFAULTS | {"run": "echo BenchmarkNothing 1 100 ns/op > {out}", "rounds": "2"}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def take_steps(folder: Path, variables: dict[str, str]) -> None:
    git(folder, "init", "origin")
    commit(folder / "origin", {"a": ""})
    clone = checkout_of_pull_request(folder / "origin", {"b": ""})
    variables |= {
        "GITHUB_ACTION_PATH": str(copy_of_the_action(folder / "action")),
        "ACTION_INPUTS": json.dumps(INPUTS),
        "ACTION_MEASURED": "success",
        "PIP_NO_CACHE_DIR": "1",
    }
    times = {}
    for step in (step for step in STEPS if "run" in step):
        wall, cpu = time.monotonic(), cpu_seconds()
        subprocess.run(["bash", "-ec", step["run"]], cwd=clone, env=os.environ | variables, check=True)
        times[step["name"]] = time.monotonic() - wall, cpu_seconds() - cpu
        outputs = (line.partition("=") for line in Path(variables["GITHUB_OUTPUT"]).read_text().splitlines())
        variables |= {f"ACTION_{name.upper()}": value for name, _, value in outputs}
    times["In all"] = sum(wall for wall, _ in times.values()), sum(cpu for _, cpu in times.values())
    print(f"\n{'Step':<24}{'Seconds':>8}{'CPU':>8}")
    for name, (wall, cpu) in times.items():
        print(f"{name:<24}{wall:8.1f}{cpu:8.1f}")


async def main(folder: Path) -> None:
    async with FullStandIn() as github:
        repo = github.create_repository()
        variables = Runner(repo, folder / "runner").variables(pull_event(repo.open_pull("change")))
        await asyncio.to_thread(take_steps, folder, variables)
        print(f"API calls: {len(github.requests)}. Load average: {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
