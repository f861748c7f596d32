"""Writes `format2/`. It imports the second release's code, not today's: README.md says how to run it."""

import asyncio
import itertools
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import redis_dump
from bot.store.embedded import embedded_redis
from redis.asyncio import Redis

from bot.demo.github import stamps
from bot.demo.server import Server
from tests.stand_in import FullStandIn
from tests.story import Story, benchwarden

DATA = Path(__file__).absolute().parent / "format2"
FAST, SLOW = {"parse": 100, "render": 50}, {"parse": 200, "render": 50}
PROGRAM = """def fold(count):
    total = 0
    for number in range(count * %d):
        total += number
    return total


fold(300_000)
"""


def record_run_folder(project):
    git = ["git", "-C", project, "-c", "user.name=Benchwarden", "-c", "user.email=benchwarden@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for size in 1, 8:
        (project / "lib.py").write_text(PROGRAM % size)
        subprocess.run([*git, "add", "lib.py"], check=True)
        subprocess.run([*git, "commit", "-qm", f"Fold {size} times as much"], check=True)
    options = ["--base", "HEAD~", "--head", "HEAD", "--rounds", "6", "--profile", "--out", DATA / "run"]
    command = [sys.executable, "-m", "bot", "run", *options, "--", "python3", "-B", "lib.py"]
    assert subprocess.run(command, cwd=project).returncode == 1


def odd_results():
    """A benchmark of each kind that has no verdict."""
    benchmarks = [
        {"name": "parse", "error": "It ran out of memory."},
        {"name": "layout", "unit": "ms", "samples": [7.0, 7.1, 7.2]},
    ]
    return {"results.json": json.dumps({"benchwarden": 1, "benchmarks": benchmarks})}


async def report_on_pulls(story):
    """Returns each pull request by its branch."""
    repo = story.repo
    await story.say(await story.pull("accepted", parse=200, render=100), "/bench accept needed for the new layout")
    await story.pull("slower", parse=200, render=100)
    folder = {path.name: path.read_bytes() for path in (DATA / "run").iterdir()}
    for branch, artifacts in {
        "profiled": {"bench-paired": folder},
        "odd": {"bench": odd_results(), "bench-new": story.files(load=5), "bench-broken": {"results.json": "{"}},
    }.items():
        await story.announce(repo.run(repo.open_pull(branch), artifacts=artifacts))
    return {pull.branch: pull for pull in repo.pulls}


async def record_server(folder):
    stamps._ids = itertools.count(4_100_000_000)  # below those that the stand-in gives out in a test
    async with FullStandIn() as github, embedded_redis(folder) as url, Redis.from_url(url) as redis:
        variables = {
            "REDIS_URL": url,
            "BENCHWARDEN_RESULTS_URL": (DATA / "objects").as_uri(),
            "BENCHWARDEN_PUBLIC_URL": "https://bench.example.com",
        }
        async with Server(github, folder, BENCHWARDEN_ATTEMPTS="1", **variables) as server:
            story = Story(github, server)
            repo = story.repo
            await story.history(12, **FAST)
            for _ in range(3):
                await story.land(**SLOW)
            pulls = await report_on_pulls(story)

            github.fail("GET", "/artifacts$", repo=repo, times=math.inf)
            repo.commit()
            set_aside = await story.measure(**FAST)
            github.behave()

        async with Server(github, folder, role="web", **variables) as server:  # with no worker, jobs stay queued
            paths = ["/history?per_page=100", "/incidents", *(f"/pulls/{each.number}" for each in pulls.values())]
            replies = {path: await server.get(f"/api/v1/repos/{repo.full_name}{path}") for path in paths}
            assert {status for status, _ in replies.values()} == {200}, replies
            _, table, _ = await benchwarden(server, "export", repo.full_name, "--per-job")
            repo.commit()
            queued = story.run(**FAST)
            await github.announce(queued)
            command = await github.say(pulls["slower"], "maintainer", "/bench accept typed before the upgrade")
            await github.announce_push(repo, "main")
        (DATA / "export.csv").write_text(table.replace("\r\n", "\n"))
        (DATA / "redis.jsonl").write_text(await redis_dump.dump(redis))

    (issue,) = repo.issues
    state = {
        "repository": {"id": repo.id, "name": repo.name, "installation": repo.installation.id},
        "commits": {commit.sha: commit.parents for commit in repo.commits.values()},
        "branches": repo.branches,
        "issue": {"title": issue.title, "body": issue.body},
        "pulls": {name: {"base": each.base_sha, "comment": each.bot_comments[0].id} for name, each in pulls.items()},
        "command": {"id": command.id, "body": command.body},
        "set_aside": {"run": set_aside.id, "commit": set_aside.sha},
        "queued": {"run": queued.id, "commit": queued.sha},
    }
    (DATA / "github.json").write_text(json.dumps(state, indent=1) + "\n")
    answers = {path: json.loads(text) for path, (_, text) in replies.items()}
    (DATA / "api.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    shutil.rmtree(DATA, ignore_errors=True)
    with TemporaryDirectory() as path:
        record_run_folder(Path(path))
        asyncio.run(record_server(Path(path)))
