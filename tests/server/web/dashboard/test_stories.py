"""From pushes to the dashboard, through the real server."""

import json
import re
from urllib.parse import urlsplit

import pytest

from bot.github import Repository
from bot.report.words.figures import amount
from bot.server.queue import Job, open_queue
from bot.server.store import Store
from tests.pages import headline, link
from tests.server.jobs.branch.stories import FAST, SLOW, Pushes, check_on, edit_record, land
from tests.server.jobs.test_repository_state import refresh
from tests.server.web.dashboard.test_pages import words
from tests.story import results


async def page(story, below=""):
    status, html = await story.server.get(f"/repos/{story.repo.full_name}{below}")
    assert status == 200
    return words(html)


async def items(story, below):
    status, text = await story.server.get(f"/api/v1/repos/{story.repo.full_name}{below}")
    assert status == 200
    return json.loads(text)["items"]


async def front(story):
    return words((await story.server.get(f"/?q={story.repo.name}"))[1])


def queue_of(story):
    return open_queue(f"unix://{story.server.environment['BENCHWARDEN_DATA_DIR']}/redis/socket")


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


async def test_a_branch_whose_timelines_were_dropped_gets_its_charts_without_a_push(story):
    await story.history(2, **FAST)
    async with story.redis() as redis:
        await Store(redis).repository(story.repo.id).reset_timelines()
        repository = Repository.model_validate((await Store(redis).find_repo(story.repo.id)).model_dump())
        assert not await redis.keys(f"bw:r:{story.repo.id}:timeline:*")
    assert "Its charts are being prepared" in await front(story)
    assert (await story.server.get(f"/api/v1/repos/{story.repo.full_name}/benchmarks"))[0] == 503

    async with queue_of(story) as queue:
        await queue.add(Job(kind="timelines", repository=repository))
    await story.server.settled()
    assert [each["runs"] for each in await items(story, "/benchmarks")] == [2, 2, 2]


@pytest.mark.parametrize("hears_issues", [True, False])
async def test_closing_and_reopening_an_issue_count_without_a_push(story, hears_issues):
    async def after(change):
        change()
        if hears_issues:
            await story.github.announce_issue(issue)
        else:
            async with queue_of(story) as queue:
                await queue.add(Job(kind="check_issues"))
        await story.server.settled()
        return [each["state"] for each in await items(story, "/incidents")]

    pushes = Pushes(story)
    await pushes.push(parse=200)
    (issue,) = story.repo.issues
    assert await after(issue.close) == ["accepted"]
    assert "No open regression" in await page(story)
    assert await after(issue.reopen) == ["open"]
    assert await after(issue.close) == ["accepted"]
    await pushes.push(parse=100)
    assert await after(issue.reopen) == ["recovered"]
    assert (issue.state, issue.state_reason) == ("closed", "completed")


async def test_a_regression_on_a_release_branch_is_on_the_front_page_and_its_issue_links_to_it(story):
    story.configure("branches: [release/*]")
    await story.history(8, **FAST)
    story.repo.commit("release/1", parents=[story.repo.branches["main"]])
    for _ in range(3):
        story.repo.commit("release/1")
        await story.measure("release/1", **SLOW)
    assert f"{story.repo.full_name} 1 open regression On release/1" in await front(story)
    (listed,) = json.loads((await story.server.get(f"/api/v1/repos?q={story.repo.name}"))[1])["items"]
    assert [(each["name"], each["open_incidents"]) for each in listed["branches"]] == [("main", 0), ("release/1", 1)]

    (incident,) = await items(story, "/incidents?branch=release/1")
    address = re.search(r"History and charts\]\(<?([^>)]+)", story.repo.issues[0].body)[1]
    assert address == f"{story.server.url}/repos/{story.repo.full_name}/incidents/{incident['id']}?branch=release%2F1"
    assert (await story.server.get(address.removeprefix(story.server.url)))[0] == 200


@pytest.mark.parametrize("paired", [True, False])
async def test_after_a_partial_fix_everything_says_what_is_left(story, paired):
    pushes = Pushes(story)
    await story.history(0 if paired else 8, **FAST)
    for level in 300, 115:
        shas = [await pushes.push(parse=level)] if paired else await land(story, 3, FAST | {"parse": level})
    (issue,), (incident,) = story.repo.issues, await items(story, "/incidents")
    left = re.fullmatch(r"1 benchmark is (1[456]% slower) since \w+", issue.title)[1]
    assert incident["alerts"][0]["change"]["estimate"] == pytest.approx(0.15, abs=0.015)
    assert "it was 3× slower at its worst" in issue.body
    assert left in check_on(story, shas[-1]).title
    below = "", f"/incidents/{incident['id']}", f"/benchmarks/{incident['alerts'][0]['id']}"
    for text in await front(story), *[await page(story, each) for each in below]:
        assert left in text
        assert "3× slower" not in text.partition("These runs as a table")[0].replace("it was 3× slower", "")
    if paired:
        _, html = await story.server.get(f"/repos/{story.repo.full_name}{below[1]}")
        assert left in headline((await story.server.get(link(html, "Compare before and after")))[1])


async def test_a_workflow_that_has_stopped_does_not_look_healthy(story):
    await story.history(3, **FAST)
    for commits, expected in (10, "No open regression"), (30, "No results for 40 commits"):
        for _ in range(commits):
            story.repo.commit()
        await refresh(story)
        await story.server.settled()
        assert f"{story.repo.full_name} {expected}" in await front(story)
    assert "The workflow benchmarks has measured none of the last 40 commits" in await page(story)
    await story.land(**FAST)
    assert f"{story.repo.full_name} No open regression" in await front(story)


async def test_a_retired_incident_still_names_its_benchmark(story):
    pushes = Pushes(story)
    await pushes.push(parse=300)
    story.configure("benchmarks: [{match: parse, ignore: true}]")
    await pushes.push()
    (incident,) = await items(story, "/incidents")
    assert (incident["state"], [each["name"] for each in incident["alerts"]]) == ("retired", ["parse"])
    assert re.search(
        "1 benchmark got 3× slower Retired.* parse 3× slower", await page(story, f"/incidents/{incident['id']}")
    )


async def test_paired_results_have_one_level_everywhere(story):
    story.configure("benchmarks: [{match: steady, max: 12 ms}]")
    pushes = Pushes(story)
    for changes in {}, {"parse": 140}, {}, {}, {}:
        await pushes.push(**changes)
    sha = await pushes.push(runner=1.5)
    found = {each["name"]: each for each in await items(story, "/benchmarks")}
    assert (found["steady"]["status"], found["steady"]["latest"] < 0.012) == ("steady", True)
    assert "limit" not in check_on(story, sha).title

    runs, (incident,) = await items(story, "/history?benchmark=parse"), await items(story, "/incidents")
    levels = [incident["alerts"][0][each] for each in ("before", "after")]
    assert levels == pytest.approx([run["chained"] for run in runs[:2]])
    assert found["parse"]["latest"] == runs[-1]["chained"]
    assert all(amount(level, "s") in story.repo.issues[0].body.replace("\u00a0", " ") for level in levels)


async def test_an_incidents_comparison_adds_up_all_its_steps_from_a_commit_without_a_run(story):
    pushes = Pushes(story)
    for changes in {"parse": 108}, {}, {}, {"parse": 116}, {}:
        await pushes.push(**changes)
    (incident,) = await items(story, "/incidents")
    _, html = await story.server.get(f"/repos/{story.repo.full_name}/incidents/{incident['id']}")
    status, compared = await story.server.get(link(html, "Compare before and after"))
    assert status == 200
    assert {headline(compared), incident["headline"]} <= {f"1 benchmark is {size}% slower" for size in (15, 16, 17)}


async def test_a_cancelled_push_is_a_gap_in_the_line_and_in_a_comparison(story):
    pushes = Pushes(story)
    await pushes.push()
    slow = await pushes.push(parse=300)
    cancelled = await pushes.cancel(parse=100)
    await pushes.push()
    runs = await items(story, "/history?benchmark=parse")
    assert [run["follows_gap"] for run in runs] == [False, False, True]
    assert [run["chained"] for run in runs] == pytest.approx([0.1, 0.3, 0.1], rel=0.25)
    assert abs(runs[-1]["change"]["estimate"]) < 0.01
    assert "a gap: commits that no paired run measured" in await page(story, f"/benchmarks/{runs[0]['id']}")
    assert "measured by no paired run" in await page(story, f"/compare?base={slow}")
    assert "No slowdown found" in await page(story, f"/compare?base={cancelled}")
