"""What one push costs the server, with a short history and with a long one."""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.server.rig import cpu_seconds, peak_megabytes, processes, running
from benchmarks.targets import Targets
from bot.config import Config
from bot.demo.github import Pull, Repository, StandIn, WorkflowRun
from bot.demo.server import Server
from bot.formats.rounds import Manifest
from bot.history.paired import FIGURES
from bot.model import Benchmark, Run, Samples
from bot.model.history import History
from bot.server.jobs.branch.tracking import digest_of
from bot.server.store import Store, codec, history_codec
from bot.server.store.records import Batch, Branch, Upload

SHORT = 10  # commits
SAMPLES, ROUNDS = 30, 6  # a paired run's samples are spread over its rounds
PAIRED_NOISE = 0.004  # of a side's level, over all rounds
MEGABYTES = 400
CPUS = "AMD EPYC 7763 64-Core Processor", "Intel(R) Xeon(R) Platinum 8370C CPU @ 2.80GHz"


@dataclass(frozen=True)
class Case:
    eventful: bool = False
    paired: bool = False
    jobs: int = 1
    sharded: bool = False  # each job has benchmarks of its own


CASES = {
    "quiet": Case(),
    "eventful": Case(eventful=True),
    "paired": Case(eventful=True, paired=True),
    "matrix": Case(eventful=True, jobs=12),
    "shards": Case(jobs=12, sharded=True),
}


class Cost(NamedTuple):
    seconds: float  # of the worker and its children
    worker: float  # peak megabytes
    child: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s of CPU; {self.worker:4.0f} MB in the worker, {self.child:4.0f} MB in its child"


class Project:
    """Commit 0 is the first that is pushed.

    In an eventful history, one benchmark in 50 takes a step and one in 500 drifts. Every tenth commit adds a benchmark,
    and one job in four gets another CPU model.
    """

    def __init__(self, benchmarks: int, *, eventful: bool) -> None:
        self._dice = dice = np.random.default_rng(0)
        self._eventful = eventful
        self._levels, self._ratios = 10 ** dice.uniform(-5, 0, benchmarks), dice.lognormal(0.1, 0.05, benchmarks)
        self._moments = dice.integers(-200, -SHORT, benchmarks)
        self._steps = (np.arange(benchmarks) % 50 == 7) * dice.uniform(-0.3, 0.5, benchmarks) * eventful
        self._slopes = (np.arange(benchmarks) % 500 == 9) * 0.005 * eventful

    def machine(self) -> tuple[Samples, str]:
        """A random machine: the factor by which it slows each benchmark, and its CPU model."""
        other = self._eventful and self._dice.random() < 0.25
        return self._ratios**other * self._dice.lognormal(0, 0.02), CPUS[other]

    def levels(self, commit: int, machine: Samples, noise: float = 0.01) -> Samples:
        age = commit - self._moments
        levels = self._levels * machine * (1 + self._steps * (age > 0) + self._slopes * np.clip(age, 0, 40))
        count = len(levels) + min(commit // 10, 0) * self._eventful
        return levels[:count] * self._dice.lognormal(0, noise, count)

    def stored(self, commit: int, shard: int) -> Run:
        """Only the levels of a history are ever read, so they stand in for its samples too."""
        machine, cpu = self.machine()
        levels = self.levels(commit, machine)
        return Run(tuple(map(Benchmark, names(len(levels), shard), levels[:, None])), cpu=cpu)

    def changes(self, commit: int, run: Run, base: str) -> History:
        """What the server would have found in a paired run, when it was pushed."""
        before = self.levels(commit - 1, np.ones(1), PAIRED_NOISE)
        after, margin = self.levels(commit, np.ones(1), PAIRED_NOISE)[: len(before)], 3 * PAIRED_NOISE
        figures = after * (1 - margin), after * (1 + margin), np.abs(after / before - 1) > 0.05, 0 * after + 0.05
        tables = np.full((len(FIGURES), 1, len(run.benchmarks)), np.nan)
        tables[:, 0, : len(before)] = before, after, *figures
        own = History.of([run])
        return replace(own, tables={**own.tables, **dict(zip(FIGURES, tables, strict=True))}, bases=[base])

    def files(self, commit: int, base: str | None, shard: int) -> dict[str, str]:
        machine, cpu = self.machine()

        def text(at: int, count: int) -> str:
            levels = self.levels(at, machine)
            table = levels[:, None] * self._dice.lognormal(0, 0.03, (len(levels), count))
            rows = zip(names(len(table), shard), table.tolist(), strict=True)
            entries = [{"name": name, "unit": "s", "samples": values} for name, values in rows]
            return json.dumps({"benchwarden": 1, "cpu": cpu, "benchmarks": entries})

        if base is None:
            return {"results.json": text(commit, SAMPLES)}
        sides = ("base", commit - 1), ("head", commit)
        rounds = {f"{side}-{n + 1}.json": text(at, SAMPLES // ROUNDS) for n in range(ROUNDS) for side, at in sides}
        return rounds | {"manifest.json": Manifest(base).dumps()}


def names(count: int, shard: int) -> Iterator[str]:
    return (f"tests/test_module_{shard}_{row // 25}.py::test_case[{row}]" for row in range(count))


async def store_history(store: Store, repo: Repository, project: Project, case: Case, commits: int) -> None:
    own = store.repository(repo.id)
    for commit in range(-commits, 0):
        base = repo.branches["main"]
        repo.commit()
        run, uploads = repo.run(workflow="Bench"), []
        for job in range(case.jobs):
            if case.sharded or not job:
                results = project.stored(commit, job)
                blobs = codec.encode(results), history_codec.encode(History.of([results]))
            artifact = f"bench-{job}"
            upload = Upload(id=f"{run.id}-{job}", artifact=artifact, suite=f"bench/{artifact}", both_sides=case.paired)
            await own.save_results(upload.id, *blobs)
            if case.paired:
                digest = digest_of(upload.suite, [upload.id], Config().policy, case.jobs)
                await own.save_paired_run(digest, history_codec.encode(project.changes(commit, results, base)))
            uploads.append(upload)
        await own.add_suites([upload.suite for upload in uploads])
        known = {"workflow": "bench", "event": "push", "branch": "main", "created": run.created_at}
        await own.add_batch(Batch(run=run.id, commit=run.sha, uploads=uploads, **known))
    await own.save_branch(Branch(name="main", line=[run.sha for run in repo.runs]))


async def cost(github: StandIn, server: Server, run: WorkflowRun, expected: str) -> Cost:
    """`expected` is in the check's summary, if the whole history was used."""
    for each in processes(server):
        each.joinpath("clear_refs").write_text("5")  # forgets the peak
    before = cpu_seconds(server)
    await github.announce(run)
    while not (checks := [each for each in run.repo.checks if each.sha == run.sha]):  # noqa: ASYNC110
        await asyncio.sleep(0.1)  # asking the server would cost it time
    await server.settled()
    if expected not in (checks[0].summary or ""):
        raise RuntimeError(
            f"The check doesn't say {expected!r}:\n{checks[0].title}\n{(checks[0].summary or '')[-1500:]}"
        )
    worker, *children = peak_megabytes(server)
    return Cost(cpu_seconds(server) - before, worker, max(children))


async def measure(case: Case, benchmarks: int, commits: int, pushes: int) -> dict[str, Cost]:
    project = Project(benchmarks, eventful=case.eventful)
    async with running() as (github, server, redis):
        repo = github.create_repository()
        repo.commit(files={".github/benchwarden.yml": f"history: {commits}\nconfirm: false"})
        await store_history(Store(redis), repo, project, case, commits)

        def measured(commit: int, pull: Pull | None = None) -> WorkflowRun:
            base = repo.branches["main"] if case.paired else None
            if not pull:
                repo.commit()
            run = repo.run(pull, workflow="Bench")
            for job in range(case.jobs):
                run.upload(f"bench-{job}", project.files(commit, base, job * case.sharded))
            return run

        whole = "on one machine" if case.paired else f"has {commits} runs of history"
        if case.jobs > 1:
            push = await cost(github, server, measured(0), whole)
            pull = measured(1, repo.open_pull("change"))
            return {
                "a push": push,
                "a pull request": await cost(github, server, pull, f"from {min(commits, 100) - 1} runs"),
            }
        # The first push also loads modules.
        _, *costs = [await cost(github, server, measured(commit), whole) for commit in range(1 + pushes)]
        seconds, worker, child = zip(*costs, strict=True)
        return {"a push": Cost(median(seconds), max(worker), max(child))}


async def history(
    targets: Targets,
    *,
    cases: tuple[str, ...] = tuple(CASES),
    benchmarks: int = 5000,
    commits: int = 200,
    pushes: int = 3,
) -> None:
    """CPU seconds and peak memory for one push, with a short history and with a long one.

    The history is put straight into the store. Each measured push comes by webhook, with 30 samples a benchmark.
    """
    for name in cases:
        case, found = CASES[name], {}
        for length in (SHORT, commits) if case.jobs == 1 else (commits,):
            found[length] = await measure(case, benchmarks, length, pushes)
            for what, each in found[length].items():
                print(f"  {f'{name}, {length} commits, {what}':<40}{each}", flush=True)
        for what, long in found[commits].items():
            targets.at_most(f"{name}, {what}: MB of the largest process", max(long.worker, long.child), MEGABYTES)
            if SHORT in found:
                targets.at_most(f"{name}: CPU, long history over short", long.seconds / found[SHORT][what].seconds, 2)
