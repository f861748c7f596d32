"""Seconds from a webhook to its comment, for 1,000 benchmarks with 60 runs of history, against `compare`.

    python -m benchmarks.report_speed [--rounds 9]

The seconds are by the clock, and include the stand-in's own work but no network. Those of `compare` are CPU time.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import compare_speed, suite
from benchmarks.targets import Targets
from bot.demo.github import Repository, StandIn
from bot.demo.server import PATIENCE, Server

HISTORY = 60


async def until_comment(github: StandIn, server: Server, repo: Repository) -> float:
    pull = repo.open_pull(f"change-{len(repo.pulls)}")
    run = suite.measure(repo, pull)
    began = time.monotonic()
    await github.announce(run)
    while not pull.comments:  # noqa: ASYNC110 (asking the server would slow it)
        await asyncio.sleep(0.005)
    seconds = time.monotonic() - began
    await server.settled()
    if f"from {HISTORY} runs" not in pull.comments[0].body or pull.checks[0].conclusion != "failure":
        raise RuntimeError(f"The report is not the expected one:\n{pull.comments[0].body[:2000]}")
    return seconds


async def measure(folder: Path, rounds: int) -> tuple[float, float]:
    command = compare_speed.compare(compare_speed.files(folder, 1000, 30))
    async with StandIn() as github, Server(github, folder) as server:
        repo = github.create_repository()
        for _ in range(HISTORY):
            suite.measure(repo)
        await github.install(repo)
        await server.settled()
        await github.announce(suite.measure(repo))  # the base
        await server.settled()
        reports, compares = [], []
        for _ in range(rounds):
            async with asyncio.timeout(PATIENCE):
                reports.append(await until_comment(github, server, repo))
            compares.append(compare_speed.cost(command).seconds)
    return median(reports), median(compares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    targets = Targets()
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        report, compare = asyncio.run(measure(Path(folder), rounds))
    print(f"  webhook to comment {report:.2f} s; compare {compare:.2f} s")
    targets.at_most("Webhook to comment over compare", report / compare, 3)
    targets.exit()


if __name__ == "__main__":
    main()
