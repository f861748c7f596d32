"""What a page costs that is not in the cache. CPU time is that of the web process and its children, without Redis."""

import gzip
from datetime import UTC, datetime
from statistics import median

import aiohttp
import numpy as np

from benchmarks import suite
from benchmarks.server.rig import cpu_seconds, running
from benchmarks.targets import Targets
from bot.demo.server import Server
from bot.model import Run
from bot.report.html.frame import benchmark_id
from bot.server.results import two_commits
from bot.server.results.read import reading_of
from bot.server.results.revisions import Revisions
from bot.server.store import Store
from bot.server.store.records import Batch, Branch, StoredRepo, Upload
from bot.server.store.reports import StoredReport
from tests.timelines import REPO, alert, incident, save, series, timeline

NAME = "team/project"


async def load(server: Server, path: str) -> tuple[float, int, bytes]:
    """CPU seconds, the number of bytes sent, and the unpacked page."""
    before = cpu_seconds(server)
    async with (
        aiohttp.ClientSession(auto_decompress=False, raise_for_status=True) as session,
        session.get(f"{server.url}{path}", headers={"Accept-Encoding": "gzip"}) as response,
    ):
        body = await response.read()
    seconds = cpu_seconds(server) - before
    return seconds, len(body), gzip.decompress(body) if "Content-Encoding" in response.headers else body


def name_of(number: int) -> str:
    return f"tests/benchmarks/test_module_{number // 50}.py::test_case[size={number}]"


async def fill(store: Store, benchmarks: int, commits: int, suites: int, repositories: int) -> None:
    """One large repository, in which a whole suite got slower, and many small ones."""
    dice = np.random.default_rng(1)
    lines = []
    for label in (f"bench/suite-{number}" for number in range(suites)):
        table = dice.lognormal(-6, 2, (benchmarks, 1)) * dice.lognormal(0, 0.01, (benchmarks, commits))
        table[:, commits // 2 :] *= 1.3
        lines.append(timeline(*(series(name_of(number), row, suite=label) for number, row in enumerate(table))))
    alerts = [alert(track.name, suite=track.suite) for track in lines[0].tracks]
    await save(store, REPO, lines, [incident(commits // 2, *alerts)])
    small = [timeline(series("parse", [1] * commits))]
    for number in range(2, repositories + 1):
        repo = REPO.model_copy(update={"id": number, "full_name": f"team/other-{number}"})
        await save(store, repo, small, [incident(5, alert("parse"))] if number % 10 == 0 else [])


async def dashboard(
    targets: Targets, *, benchmarks: int = 5000, commits: int = 200, suites: int = 1, repositories: int = 200
) -> None:
    """The bytes and CPU time for the first load of each of the dashboard's pages."""
    here, incident_id = f"/repos/{REPO.full_name}", f"at{commits // 2}"
    last = benchmark_id(("bench/suite-0", name_of(benchmarks - 1), "time"))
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
    async with running(role="web") as (_, server, redis):
        await fill(Store(redis), benchmarks, commits, suites, repositories)
        print(
            f"  The first visitor, who starts the drawing process: {(await load(server, '/?q=none'))[0]:.2f} s of CPU"
        )
        for what, path in paths.items():
            seconds, _, page = await load(server, path)
            targets.at_most(f"{what}: kB before compression", len(page) / 1000, 500)
            targets.at_most(f"{what}: CPU seconds", seconds, 1)


def sha(number: int) -> str:
    return f"{number:07d}".ljust(40, "a")


async def seed(store: Store, benchmarks: int, commits: int, rounds: int) -> None:
    """A branch whose last commit is slower, and that commit's comparison as the report of some pull requests."""
    now, own = datetime.now(UTC), store.repository(1)
    await store.remember(StoredRepo(id=1, full_name=NAME, installation=1, private=False, checked=now))
    for number in range(commits):
        count = 30 if number >= commits - rounds - 1 else 1  # the others are only ever read as medians
        run = Run.from_samples(suite.samples(benchmarks, count, seed=number, slower=number == commits - 1), unit="s")
        reading = reading_of(run)
        await own.save_results(str(number), reading.samples, reading.levels)
        upload = Upload(id=str(number), artifact="bench", suite="benchmarks/bench", benchmarks=benchmarks)
        fields = {"workflow": "benchmarks", "event": "push", "branch": "main", "commit": sha(number), "created": now}
        await own.add_batch(Batch(run=number, uploads=[upload], **fields))
    await own.save_branch(Branch(name="main", line=[*map(sha, range(commits))]))

    revisions = await Revisions.load(own)
    base, head = await revisions.find(sha(commits - 2)), await revisions.find("main")
    blob = (await two_commits.prepared(revisions, base, head))()
    print(f"  a stored comparison: {len(blob) / benchmarks:.0f} bytes a benchmark")
    for number in range(1, rounds + 1):
        fields = {"head": head.commit, "state": "regressed", "headline": "", "time": now, "digest": "0"}
        await own.reports.save(StoredReport(key=f"pull/{number}", number=number, **fields), blob)


async def report_pages(targets: Targets, *, benchmarks: int = 5000, commits: int = 200, rounds: int = 5) -> None:
    """The bytes and CPU time for the first load of a pull request's page, and of two commits compared."""
    here = f"/repos/{NAME}"
    pages = {
        "A pull request": [f"{here}/pulls/{number + 1}" for number in range(rounds)],
        "Two commits": [f"{here}/compare?base={sha(commits - 2 - number)}" for number in range(rounds)],
    }
    async with running(role="web") as (_, server, redis):
        await seed(Store(redis), benchmarks, commits, rounds)
        print(f"  the first visit after a start, to the form: {(await load(server, f'{here}/compare'))[0]:.2f} s")
        for what, paths in pages.items():
            loads = [await load(server, path) for path in paths]
            again, sent, html = await load(server, paths[-1])
            print(f"  {what}: {len(html) / 1000:,.0f} kB unpacked; {again:.2f} s from the cache")
            targets.at_most(f"{what}, CPU seconds", median(seconds for seconds, *_ in loads), 1)
            targets.at_most(f"{what}, kB sent", sent / 1000, 500)
            targets.at_least(f"{what}, rows in the document", html.count(b'<details id="b-'), benchmarks)
