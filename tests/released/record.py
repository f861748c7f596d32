"""Writes `data/`. It imports the released code, not today's: README.md says how to run it."""

import asyncio
import itertools
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import interface
import redis_dump
from bot.jobs import runner
from bot.settings import Credentials, Settings
from bot.store.embedded import embedded_redis
from redis.asyncio import Redis

from bot.demo.github import StandIn, stamps
from bot.demo.server import Server
from tests.story import Story, benchwarden

DATA = Path(__file__).absolute().parent / "data"
BENCHMARK = """
import json, sys, timeit
work = {"parse": lambda: sum(range(%d)), "render": lambda: str(list(range(500)))}
timed = [{"name": name, "unit": "s", "samples": timeit.repeat(job, number=50)} for name, job in work.items()]
json.dump({"benchwarden": 1, "benchmarks": timed}, open(sys.argv[1], "w"))
"""


def record_run_folder(project):
    git = ["git", "-C", project, "-c", "user.name=Benchwarden", "-c", "user.email=benchwarden@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for size in 2000, 8000:
        (project / "bench.py").write_text(BENCHMARK % size)
        subprocess.run([*git, "add", "bench.py"], check=True)
        subprocess.run([*git, "commit", "-qm", f"Sum {size} numbers"], check=True)
    options = ["--base", "HEAD~", "--head", "HEAD", "--rounds", "6", "--out", DATA / "run"]
    command = [sys.executable, "-m", "bot", "run", *options, "--", "python3", "bench.py", "{out}"]
    assert subprocess.run(command, cwd=project).returncode == 1


async def record_server(folder):
    stamps._ids = itertools.count(4_000_000_000)  # below those that the stand-in gives out in a test
    async with StandIn() as github, embedded_redis(folder) as url, Redis.from_url(url) as redis:
        async with Server(github, folder, REDIS_URL=url, BENCHWARDEN_ATTEMPTS="1") as server:
            story = Story(github, server)
            repo = story.repo
            await story.history(12, parse=100, render=50)
            for _ in range(3):
                await story.land(parse=200, render=50)

            pull = repo.open_pull("change")
            pull_run = story.run(pull, parse=200, render=100)
            pull_run.upload("bench-paired", {path.name: path.read_bytes() for path in (DATA / "run").iterdir()})
            await story.announce(pull_run)
            await story.say(pull, "/bench accept needed for the new layout")

            github.fail("GET", "/artifacts$", repo=repo, times=math.inf)
            repo.commit()
            set_aside = await story.measure(parse=100, render=50)
            github.behave()

        async with Server(github, folder, role="web", REDIS_URL=url) as server:  # with no worker, a job stays queued
            repo.commit()
            queued = story.run(parse=100, render=50)
            await github.announce(queued)
            _, table, _ = await benchwarden(server, "export", repo.full_name, "--per-job")
        (DATA / "export.csv").write_text(table.replace("\r\n", "\n"))
        (DATA / "redis.jsonl").write_text(await redis_dump.dump(redis))

    (issue,) = repo.issues
    state = {
        "repository": {"id": repo.id, "name": repo.name, "installation": repo.installation.id},
        "commits": {commit.sha: commit.parents for commit in repo.commits.values()},
        "branches": repo.branches,
        "issue": {"title": issue.title, "body": issue.body},
        "pull": {"base": pull.base_sha, "run": pull_run.id, "comment": pull.bot_comments[0].id},
        "set_aside": {"run": set_aside.id, "commit": set_aside.sha},
        "queued": {"run": queued.id, "commit": queued.sha},
    }
    (DATA / "github.json").write_text(json.dumps(state, indent=1) + "\n")


def record_credentials():
    blank = "made by the test"
    saved = Credentials(app_id=1, private_key=blank, webhook_secret=blank, public_url="https://bench.example.com")
    Settings(data_dir=DATA).save_credentials(saved)


if __name__ == "__main__":
    shutil.rmtree(DATA, ignore_errors=True)
    record_credentials()
    with TemporaryDirectory() as path:
        record_run_folder(Path(path))
        asyncio.run(record_server(Path(path)))
    names = interface.public_names(runner.FOR_A_REPOSITORY | runner.FOR_THE_APP)
    (DATA / "interface.txt").write_text("\n".join(names) + "\n")
