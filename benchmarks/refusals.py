"""Seconds and peak memory that the server needs to refuse an oversized artifact. Linux only.

    python -m benchmarks.refusals [--memory-mb 2048]

Each artifact meets a new server, since a process's peak memory can't be reset.
"""

import argparse
import asyncio
import re
import tempfile
import time
from pathlib import Path

from benchmarks import suite
from benchmarks.oversized import CASES, MEGABYTE, Case
from benchmarks.targets import Targets
from bot.demo.github import StandIn
from bot.demo.server import Server, eventually

SECONDS = 10


def peak_megabytes(pid: int) -> float:
    """Of the process or one of its children, whichever is largest."""
    children = [int(each) for path in Path(f"/proc/{pid}").glob("task/*/children") for each in path.read_text().split()]
    kilobytes = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return max([int(kilobytes) * 1024 / MEGABYTE, *map(peak_megabytes, children)])


async def refuse(folder: Path, case: Case, memory_mb: int) -> tuple[float, float]:
    async with StandIn() as github, Server(github, folder, BENCHWARDEN_MEMORY_MB=str(memory_mb)) as server:
        repo = github.create_repository()
        await github.announce(suite.measure(repo, benchmarks=1))
        await server.settled()
        pull = repo.open_pull("oversized")
        run = repo.run(pull)
        case.upload(run)

        began = time.perf_counter()
        await github.announce(run)
        (check,) = await eventually(lambda: pull.checks)
        seconds = time.perf_counter() - began
        if check.conclusion != "neutral" or not re.search(case.reason, check.summary or ""):
            raise RuntimeError(f"It was not refused as it should be:\n{check.summary}")
        return seconds, peak_megabytes(server.process.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memory-mb", type=int, default=2048)
    memory_mb = parser.parse_args().memory_mb
    targets = Targets()
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory(prefix="bw-") as folder:
            seconds, megabytes = asyncio.run(refuse(Path(folder), case, memory_mb))
        targets.at_most(f"Seconds, {name}", seconds, SECONDS)
        targets.at_most(f"Peak MB, {name}", megabytes, memory_mb)
    targets.exit()


if __name__ == "__main__":
    main()
