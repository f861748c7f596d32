"""What the Action costs beyond set-up and measuring: seconds with nothing cached, and calls to GitHub's API.

    python -m benchmarks.action_overhead [REPOSITORY]

It takes the steps of action.yml in a shallow clone, with two rounds of a command that does nothing. The checkout of
Benchwarden has no bytecode, and the packages come from PyPI. GitHub's own upload of the artifact is not included.

With the folder of a repository, it measures that with `run: auto`, for a pull request that only adds a note. The caches
of uv and Go start empty, as on a new runner.
"""

import asyncio
import json
import os
import resource
import subprocess
import sys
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


def take_steps(folder: Path, variables: dict[str, str], repository: str = "") -> None:
    if repository:
        git(folder, "clone", Path(repository).resolve(), "origin")
    else:
        git(folder, "init", "origin")
        commit(folder / "origin", {"a": ""})
    clone = checkout_of_pull_request(folder / "origin", {"NOTES.md": "A note."})
    variables |= {
        "GITHUB_ACTION_PATH": str(copy_of_the_action(folder / "action")),
        "ACTION_INPUTS": json.dumps(DEFAULTS | {"run": "auto"} if repository else INPUTS),
        "ACTION_MEASURED": "success",
        "PIP_NO_CACHE_DIR": "1",
        "UV_CACHE_DIR": str(folder / "uv"),
        "GOCACHE": str(folder / "go"),
    }
    times = {}
    for step in (step for step in STEPS if "run" in step and "large-files" not in step.get("if", "")):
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
        await asyncio.to_thread(take_steps, folder, variables, *sys.argv[1:2])
        print(f"API calls: {len(github.requests)}. Load average: {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
