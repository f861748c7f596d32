"""Today's server starts on the data of each release, and carries on where that stopped."""

import asyncio
import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from redis.asyncio import Redis

from bot import cli
from bot.demo.github.git import Commit
from bot.demo.github.site import now
from bot.demo.server import PATIENCE, Server
from bot.server.store.embedded import embedded_redis
from tests.released import redis_dump
from tests.story import Story, benchwarden, check, report

DATA, FORMAT2 = Path(__file__).parent / "data", Path(__file__).parent / "format2"
RECORDED = json.loads((DATA / "github.json").read_text())
FAST = {"parse": 100, "render": 50}
NO_CREDENTIALS = {f"BENCHWARDEN_{name}": "" for name in ("APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET", "PUBLIC_URL")}


async def restore_redis(recording, data_dir):
    """Returns the tokens of the first release's stored pages."""
    async with embedded_redis(data_dir) as url, Redis.from_url(url) as redis:
        await redis_dump.load(redis, (recording / "redis.jsonl").read_text())
        pages = await redis.hgetall(f"bw:r:{RECORDED['repository']['id']}:pages")
    return {name.decode(): token.decode() for name, token in pages.items()}


def restore_credentials(github, data_dir):
    secrets = {"app_id": github.app_id, "private_key": github.private_key, "webhook_secret": github.webhook_secret}
    saved = json.loads((DATA / "credentials.json").read_text())
    (data_dir / "credentials.json").write_text(json.dumps(saved | secrets))


def restore_repository(story, recorded, pulls):
    """Give the story's repository the ids, commits, issue, pull requests and unread runs of the recorded one."""
    github, repo, app = story.github, story.repo, story.github.app
    del github.repositories[repo.id]
    repo.id, repo.installation.id = recorded["repository"]["id"], recorded["repository"]["installation"]
    repo.name = recorded["repository"]["name"]
    github.repositories[repo.id], github.installations[repo.installation.id] = repo, repo.installation
    for sha, parents in recorded["commits"].items():
        repo.commits[sha] = Commit(sha, tuple(parents), {}, "Change something", "author", now())
    repo.branches.update(recorded["branches"])

    repo.open_issue(**recorded["issue"], author=app.login).app_id = app.id
    for branch, each in pulls.items():
        pull = repo.open_pull(branch)
        pull.base_sha = each["base"]
        pull.comment(app.login, "<!-- benchwarden -->\nThe old report", app_id=app.id).id = each["comment"]
    for job in "set_aside", "queued":
        story.run(**FAST, options={"sha": recorded[job]["commit"]}).id = recorded[job]["run"]


async def assert_exports_as_released(story, recording, judged_again=None):
    """The pull request `judged_again` has today's verdicts."""

    def cells(row):
        return tuple(row[each] for each in columns if (each, row["branch"]) != ("verdict", judged_again))

    released = (recording / "export.csv").read_text()
    _, table, _ = await benchwarden(story.server, "export", story.repo.full_name, "--per-job")
    columns = released.partition("\n")[0].split(",")
    then, today = (set(map(cells, csv.DictReader(io.StringIO(text)))) for text in (released, table))
    assert then <= today


async def remade_page(server, token):
    """Its job is queued for a little later, so `settled` doesn't wait for it."""
    async with asyncio.timeout(PATIENCE):
        while (reply := await server.get(f"/pages/{token}"))[0] != 200:  # noqa: ASYNC110 (it watches another process)
            await asyncio.sleep(0.2)
    return reply[1]


def assert_holds(today, released, path):
    """Today's JSON has all that the release's had. Sentences may be worded anew, but none may be lost."""
    if path.endswith((".reason", ".doubts[]")):
        assert bool(today) == bool(released), path
    elif isinstance(released, dict):
        for key, value in released.items():
            assert_holds(today[key], value, f"{path}.{key}")
    elif isinstance(released, list):
        assert len(today) == len(released), path
        for pair in zip(today, released, strict=True):
            assert_holds(*pair, f"{path}[]")
    elif isinstance(released, float):
        assert today == pytest.approx(released, rel=1e-9, abs=0), path
    else:
        assert today == released, path


async def test_the_server_carries_on_from_format_1(own_github, folder):
    pages = await restore_redis(DATA, folder / "data")
    restore_credentials(own_github, folder / "data")
    story = Story(own_github, Server(own_github, folder, **NO_CREDENTIALS))
    restore_repository(story, RECORDED, {"change": RECORDED["pull"]})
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

        page = await remade_page(server, pages["pull/2"])
        assert "needed for the new layout" in page
        assert all(name in page for name in ("render", "parse", RECORDED["pull"]["base"][:7]))
        assert (pull.checks, pull.bot_comments[0].earlier_bodies) == ([], [])
        async with story.redis() as redis:
            assert not await redis.keys("bw:page:*")

        await assert_exports_as_released(story, DATA)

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


async def test_the_server_carries_on_from_format_2(own_github, folder):
    recorded, replies = (json.loads((FORMAT2 / name).read_text()) for name in ("github.json", "api.json"))
    await restore_redis(FORMAT2, folder / "data")
    objects = shutil.copytree(FORMAT2 / "objects", folder / "objects")
    story = Story(own_github, Server(own_github, folder, BENCHWARDEN_RESULTS_URL=objects.as_uri()))
    restore_repository(story, recorded, recorded["pulls"])
    (issue,), (accepted, slower, profiled, odd) = story.repo.issues, story.repo.pulls
    slower.comment("maintainer", recorded["command"]["body"]).id = recorded["command"]["id"]

    async def api(path):
        status, text = await story.server.get(f"/api/v1/repos/{story.repo.full_name}{path}")
        assert status == 200, text
        return json.loads(text)

    async with story.server as server:
        await server.settled()  # the queued jobs: a run on main, a push, and `/bench accept` on `slower`
        assert [each.conclusion for each in story.repo.checks_on(recorded["queued"]["commit"])] == ["neutral"]
        assert "typed before the upgrade" in report(slower)

        for path in "/incidents", *(f"/pulls/{pull.number}" for pull in (accepted, profiled, odd)):
            assert_holds(await api(path), replies[path], path)
        history = "/history?per_page=100"
        runs = [each for each in (await api(history))["items"] if each["commit"] != recorded["queued"]["commit"]]
        assert_holds(runs, replies[history]["items"], history)
        for pull, text in (accepted, "needed for the new layout"), (profiled, "fold"), (odd, "It ran out of memory."):
            status, page = await server.get(f"/repos/{story.repo.full_name}/pulls/{pull.number}")
            assert (status, text in page) == (200, True)
        await assert_exports_as_released(story, FORMAT2, f"pull/{slower.number}")
        async with story.redis() as redis:
            assert await redis.get("bw:format") == b"3"  # so that the release refuses to start on it

        await story.say(profiled, "/bench rerun")  # judged again from the stored samples and profiles
        assert "`fold`" in report(profiled)

        assert (await benchwarden(server, "jobs", "retry", "--all"))[:2] == (0, "Queued again: 1\n")
        await server.settled()
        await story.land(**FAST)
        assert (story.repo.issues, issue.state_reason) == ([issue], "completed")
    assert "Traceback" not in server.log.read_text()


def test_a_run_folder_with_profiles_opens_whole():
    result = CliRunner().invoke(cli.main, ["compare", str(FORMAT2 / "run"), "--format", "json"])
    rows = {row["metric"]: row for row in json.loads(result.stdout)["benchmarks"]}
    assert {metric: (row["base"]["runs"], row["head"]["runs"]) for metric, row in rows.items()} == {
        "cpu": (6, 6),
        "memory": (6, 6),
    }
    assert [(each["function"], each["file"], each["line"]) for each in rows["cpu"]["causes"]] == [("fold", "lib.py", 1)]
