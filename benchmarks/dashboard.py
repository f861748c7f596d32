"""What the dashboard's pages cost a server that has not drawn them before. Linux only.

python -m benchmarks.dashboard [--benchmarks 5000] [--commits 200] [--suites 1] [--repositories 200]
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path

import aiohttp
import numpy as np
from redis.asyncio import Redis

from benchmarks.targets import Targets
from bot.demo.github import StandIn
from bot.demo.server import Server
from bot.report.html.frame import benchmark_id
from bot.server.store import Store
from bot.server.store.embedded import embedded_redis
from tests.timelines import HOME, alert, incident, save, series, timeline


def name_of(number: int) -> str:
    return f"tests/benchmarks/test_module_{number // 50}.py::test_case[size={number}]"


async def fill(store: Store, options: argparse.Namespace) -> None:
    """One large repository, in which a whole suite got slower, and many small ones."""
    dice, commits = np.random.default_rng(1), options.commits
    lines = []
    for suite in (f"bench/suite-{number}" for number in range(options.suites)):
        table = dice.lognormal(-6, 2, (options.benchmarks, 1)) * dice.lognormal(0, 0.01, (options.benchmarks, commits))
        table[:, commits // 2 :] *= 1.3
        lines.append(timeline(*(series(name_of(number), row, suite=suite) for number, row in enumerate(table))))
    alerts = [alert(track.name, suite=track.suite) for track in lines[0].tracks]
    await save(store, HOME, lines, [incident(commits // 2, *alerts)])
    small = [timeline(series("parse", [1] * commits))]
    for number in range(2, options.repositories + 1):
        home = HOME.model_copy(update={"id": number, "full_name": f"team/other-{number}"})
        await save(store, home, small, [incident(5, alert("parse"))] if number % 10 == 0 else [])


def cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(each) for task in tasks for each in task.read_text().split()]
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


async def measure(folder: Path, options: argparse.Namespace, targets: Targets) -> None:
    async with embedded_redis(folder) as url, Redis.from_url(url) as redis, StandIn() as github:
        await fill(Store(redis), options)
        here, incident_id = f"/repos/{HOME.full_name}", f"at{options.commits // 2}"
        last = benchmark_id(("bench/suite-0", name_of(options.benchmarks - 1), "time"))
        paths = {
            "Front page": "/",
            "Repository": here,
            "Search": f"{here}?q=size%3D49&sort=floor",
            "Benchmark": f"{here}/benchmarks/{last}",
            "Incident": f"{here}/incidents/{incident_id}",
            "API, repositories": "/api/v1/repos?per_page=500",
            "API, benchmarks": f"/api/v1{here}/benchmarks?per_page=500",
            "API, history": f"/api/v1{here}/history?page=100",
            "API, incidents": f"/api/v1{here}/incidents",
        }
        async with Server(github, folder, role="web", REDIS_URL=url) as server:

            async def cost(path: str) -> tuple[float, float]:
                before = cpu_seconds(server.process.pid)
                async with aiohttp.request("GET", server.url + path, raise_for_status=True) as response:
                    size = len(await response.read())
                return size / 1000, cpu_seconds(server.process.pid) - before

            print(f"  The first visitor, who starts the drawing process: {(await cost('/?q=none'))[1]:.2f} s of CPU")
            for what, path in paths.items():
                kilobytes, seconds = await cost(path)
                targets.at_most(f"{what}: kB before compression", kilobytes, 500)
                targets.at_most(f"{what}: CPU seconds", seconds, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--benchmarks", type=int, default=5000, help="in each suite")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--suites", type=int, default=1)
    parser.add_argument("--repositories", type=int, default=200)
    targets = Targets()
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        asyncio.run(measure(Path(folder), parser.parse_args(), targets))
    targets.exit()


if __name__ == "__main__":
    main()
