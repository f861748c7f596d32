"""Today's server starts on the data folder of the released one, and carries on where that stopped."""

import csv
import io
import json
from pathlib import Path

from redis.asyncio import Redis

from bot.demo.github.git import Commit
from bot.demo.github.stamps import now
from bot.demo.server import Server
from bot.store.embedded import embedded_redis
from tests.released import redis_dump
from tests.story import Story, benchwarden, check, report

DATA = Path(__file__).parent / "data"
RECORDED = json.loads((DATA / "github.json").read_text())
FAST = {"parse": 100, "render": 50}
NO_CREDENTIALS = {f"BENCHWARDEN_{name}": "" for name in ("APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET", "PUBLIC_URL")}


async def restore_data_folder(github, data_dir):
    """Returns the tokens of the stored pages."""
    async with embedded_redis(data_dir) as url, Redis.from_url(url) as redis:
        await redis_dump.load(redis, (DATA / "redis.jsonl").read_text())
        pages = await redis.hgetall(f"bw:r:{RECORDED['repository']['id']}:pages")
    secrets = {"app_id": github.app_id, "private_key": github.private_key, "webhook_secret": github.webhook_secret}
    saved = json.loads((DATA / "credentials.json").read_text())
    (data_dir / "credentials.json").write_text(json.dumps(saved | secrets))
    return {name.decode(): token.decode() for name, token in pages.items()}


def restore_repository(story):
    """Give the story's repository the ids, commits, issue, pull request and unread runs of the recorded one."""
    github, repo, app = story.github, story.repo, story.github.app
    del github.repositories[repo.id]
    repo.id, repo.installation.id = RECORDED["repository"]["id"], RECORDED["repository"]["installation"]
    repo.name = RECORDED["repository"]["name"]
    github.repositories[repo.id], github.installations[repo.installation.id] = repo, repo.installation
    for sha, parents in RECORDED["commits"].items():
        repo.commits[sha] = Commit(sha, tuple(parents), {}, "Change something", "author", now())
    repo.branches.update(RECORDED["branches"])

    repo.open_issue(**RECORDED["issue"], author=app.login).app_id = app.id
    pull = repo.open_pull("change")
    pull.base_sha = RECORDED["pull"]["base"]
    pull.comment(app.login, "<!-- benchwarden -->\nThe old report", app_id=app.id).id = RECORDED["pull"]["comment"]
    for job in "set_aside", "queued":
        story.run(**FAST, options={"sha": RECORDED[job]["commit"]}).id = RECORDED[job]["run"]


def rows_of(table, columns):
    return {tuple(row[column] for column in columns) for row in csv.DictReader(io.StringIO(table))}


async def test_the_server_carries_on(own_github, folder):
    pages = await restore_data_folder(own_github, folder / "data")
    story = Story(own_github, Server(own_github, folder, **NO_CREDENTIALS))
    restore_repository(story)
    (issue,), (pull,) = story.repo.issues, story.repo.pulls

    async with story.server as server:
        await server.settled()
        (queued,) = story.repo.checks_on(RECORDED["queued"]["commit"])
        assert queued.conclusion == "neutral"  # since the issue is still open
        assert queued.details_url == f"https://bench.example.com/repos/{story.repo.full_name}"

        status, page = await server.get(f"/pages/{pages['branch']}")
        assert status == 200
        assert "1 open regression" in page
        assert f"/commit/{RECORDED['queued']['commit']}" in page

        status, page = await server.get(f"/pages/{pages['pull/2']}")
        assert status == 200
        assert "needed for the new layout" in page

        released = (DATA / "export.csv").read_text()
        columns = released.partition("\n")[0].split(",")
        _, table, _ = await benchwarden(server, "export", story.repo.full_name, "--per-job")
        assert rows_of(released, columns) <= rows_of(table, columns)

        pull.push()
        await story.measure(pull, parse=100, render=100)
        assert check(pull).conclusion == "success"
        assert "needed for the new layout" in report(pull)
        assert pull.bot_comments[0].id == RECORDED["pull"]["comment"]
        assert pull.head_sha[:7] in (await server.get(f"/pages/{pages['pull/2']}"))[1]

        assert (await benchwarden(server, "jobs", "retry", "--all"))[:2] == (0, "Queued again: 1\n")
        await server.settled()
        assert issue.state == "open"

        latest = await story.land(**FAST)  # the third in a row, if both old jobs were done
        assert [(each.state, each.state_reason) for each in story.repo.issues] == [("closed", "completed")]
        assert latest[:7] in (await server.get(f"/pages/{pages['branch']}"))[1]
    assert "Traceback" not in server.log.read_text()
