"""From pushes to the dashboard, through the real server."""

import asyncio
import json
import re
from urllib.parse import urlsplit

from bot.demo.server import PATIENCE
from bot.jobs.runtime.queue import Job, open_queue
from tests.jobs.branch.stories import FAST, SLOW, Pushes, check_on, edit_record, land
from tests.pages import link
from tests.story import results
from tests.web.dashboard.test_pages import words


async def page(story, below=""):
    status, html = await story.server.get(f"/repos/{story.repo.full_name}{below}")
    assert status == 200
    return words(html)


async def items(story, below):
    status, text = await story.server.get(f"/api/v1/repos/{story.repo.full_name}{below}")
    assert status == 200
    return json.loads(text)["items"]


async def test_a_step_is_shown_as_its_issue_has_it_until_it_is_accepted(story):
    await story.history(8, **FAST)
    assert "No open regression" in await page(story)  # from the backfill alone
    good = story.repo.branches["main"]
    story.repo.commit()
    first, _, last = await land(story, 3, SLOW)
    (issue,) = story.repo.issues
    assert check_on(story, last).details_url == f"{story.server.url}/repos/{story.repo.full_name}"
    assert f"one of the 2 commits after {good}, up to and including {first}" in issue.body
    assert f"one of the 2 commits after {good[:7]} , up to and including {first[:7]}" in await page(story)
    assert f"{story.repo.full_name} 1 open regression" in words((await story.server.get(f"/?q={story.repo.name}"))[1])

    await story.github.say(issue, "maintainer", "/bench accept it does more")
    await story.server.settled()
    assert [each["state"] for each in await items(story, "/incidents")] == ["accepted"]
    assert "Open regressions" not in await page(story)


async def test_benchmarks_that_fail_go_or_pass_a_limit_say_so(story):
    story.configure("benchmarks:\n  - match: steady\n    max: 9 ms\n")
    await story.history(2, **FAST)
    sha = story.repo.commit()
    document = json.loads(results(steady=10)) | {"cpu": "Xeon 8370C"}
    document["benchmarks"].append({"name": "parse", "error": "No memory."})
    await story.announce(story.repo.run(artifacts={"bench": {"results.json": json.dumps(document)}}))
    found = {each["name"]: each for each in await items(story, "/benchmarks")}
    statuses = {name: each["status"] for name, each in found.items()}
    assert statuses == {"parse": "failed", "steady": "past-limit", "render": "missing"}
    chart = await page(story, f"/benchmarks/{found['steady']['id']}")
    assert "Limit At most 9 ms" in chart
    assert f"Selected commit {sha[:7]}" in chart
    assert "CPU model Xeon 8370C" in chart
    _, html = await story.server.get(f"/repos/{story.repo.full_name}/benchmarks/{found['steady']['id']}")
    assert (await story.server.get(link(html, "What changed")))[0] == 200

    sha = story.repo.commit()
    await story.announce(story.repo.run(conclusion="failure"))
    assert f"Results of {sha[:7]} are missing" in await page(story)
    assert "`" not in await page(story)


async def test_a_paired_history_is_drawn_without_the_runners_speed(story):
    await story.history(2, **FAST)
    pushes = Pushes(story)
    for changes in {}, {}, {"parse": 120}, {}:
        await pushes.push(**changes)
    runs = await items(story, "/history?benchmark=parse&suite=benchmarks/bench-paired")
    assert [round(run["chained"] / runs[0]["chained"], 1) for run in runs] == [1, 1, 1.2, 1.2]
    assert abs(runs[1]["value"] / runs[0]["value"] - 1) > 0.05
    assert runs[2]["change"]["low"] < 0.2 < runs[2]["change"]["high"] < 0.22
    chart = await page(story, f"/benchmarks/{runs[0]['id']}?commit={runs[2]['commit']}")
    assert "Paired change 20% slower" in chart


async def test_another_branch_has_pages_of_its_own_until_it_is_no_longer_watched(story):
    story.configure("branches: [release/*]")
    await story.history(2, **FAST)
    story.repo.commit("release/1", parents=[story.repo.branches["main"]])
    run = await story.measure("release/1", only_here=5)
    assert "release/1" in await page(story)
    assert "only_here" not in await page(story)
    address = urlsplit(check_on(story, run.sha).details_url)
    assert "only_here" in await page(story, f"?{address.query}")

    story.configure("branches: []")
    await story.measure(**FAST)
    assert (await story.server.get(f"{address.path}?{address.query}"))[0] == 404
    await edit_record(story, "release/1", {"unlisted": "2020-01-01T00:00:00Z"})  # so that its grace is over
    await story.measure(**FAST)
    async with story.redis() as redis:
        assert not await redis.keys(f"bw:r:{story.repo.id}:timeline:*release*")


async def test_a_secret_link_shows_its_branch_and_nothing_else(story):
    story.repo.private = True
    story.configure("pages: true")
    await story.history(2, **FAST)
    await story.pull(**FAST)
    secret = urlsplit(check_on(story, await story.land(**FAST)).details_url).path
    assert (await story.server.get(f"/repos/{story.repo.full_name}"))[0] == 404
    _, html = await story.server.get(secret)
    assert 'href="/repos/' not in html
    assert "pull requests" not in words(html)
    status, chart = await story.server.get(re.search(f'href="({secret}/benchmarks/[^"]+)"', html)[1])
    assert (status, "3 runs" in chart, 'href="/repos/' in chart) == (200, True, False)


async def test_a_branch_that_an_earlier_version_stored_gets_its_charts_without_a_push(story):
    await story.history(2, **FAST)
    async with story.redis() as redis:
        prefix, socket = f"bw:r:{story.repo.id}", redis.connection_pool.connection_kwargs["path"]
        branch = json.loads(await redis.get(f"{prefix}:watch"))
        del branch["suites"], branch["dates"]
        await redis.set(f"{prefix}:watch", json.dumps(branch))
        await redis.delete(f"{prefix}:summaries", *await redis.keys(f"{prefix}:timeline:*"))
    assert "Its charts are being prepared" in words((await story.server.get(f"/?q={story.repo.name}"))[1])
    assert (await story.server.get(f"/api/v1/repos/{story.repo.full_name}/benchmarks"))[0] == 503

    async with open_queue(f"unix://{socket}") as queue:
        await queue.add(Job(kind="missing_timelines"))
    async with asyncio.timeout(PATIENCE):
        while "being prepared" in await page(story):  # branches take turns, a second apart
            await story.server.settled()
    assert [each["runs"] for each in await items(story, "/benchmarks")] == [2, 2, 2]
