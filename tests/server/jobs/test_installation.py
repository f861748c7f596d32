"""The first day and the last: backfill, import, export and uninstalling."""

import csv
import io
import json
import random

import pytest

from bot.demo.server import eventually
from tests.story import Story, benchwarden, check, report


async def keys_of(story):
    async with story.redis() as redis:
        return await redis.keys(f"bw:r:{story.repo.id}:*")


async def test_backfill_reads_what_github_still_has_and_says_nothing(story):
    for number in range(30):
        story.repo.commit()
        story.run(parse=100 if number < 20 else 200)
        for _ in range(4):  # together, more than a page
            story.repo.run(workflow="Lint")
    await story.github.install(story.repo)
    await story.server.settled()
    assert not story.repo.checks
    assert sum(each.path.endswith("/artifacts") for each in story.github.requests_for(story.repo)) <= 35

    assert "noise learned from 29 runs" in report(await story.pull(parse=200))
    await story.land(parse=200)
    assert not story.repo.issues  # that step is old news


async def test_backfill_leaves_half_the_rate_limit_to_live_work(story):
    for _ in range(20):
        story.repo.commit()
        story.run(parse=100)
    quota = story.repo.installation.quota
    quota.used = quota.limit // 2 - 10
    await story.github.install(story.repo)
    await story.server.settled()
    assert quota.used < quota.limit // 2 + 5
    assert check(await story.pull(parse=400)).conclusion == "failure"


async def is_open(story):
    return (await story.server.get(f"/api/v1/repos/{story.repo.full_name}/incidents"))[0] == 200


@pytest.mark.parametrize("slip", ["uninstall", "transfer"])
@pytest.mark.slow
async def test_a_repository_that_comes_back_has_its_history_acceptances_and_issue(story, slip):
    await story.history(12, parse=100, render=50)
    for _ in range(3):
        await story.land(parse=200, render=50)
    pull = await story.pull(parse=200, render=200)
    await story.say(pull, "/bench accept it is worth it")

    await (story.github.uninstall if slip == "uninstall" else story.github.remove_repository)(story.repo)
    await story.server.settled()
    assert not await is_open(story)
    if slip == "transfer":
        story.repo.former_names.append(story.repo.full_name)
        story.repo.owner = "new-owner"
    for run in story.repo.runs:
        run.artifacts.clear()  # so that nothing can be fetched again
    await story.github.install(story.repo)
    await story.server.settled()
    assert await is_open(story)

    pull.push()
    await story.measure(pull, parse=200, render=200)
    assert (check(pull).conclusion, "it is worth it" in report(pull)) == ("success", True)
    for _ in range(3):
        await story.land(parse=100, render=50)
    assert [issue.state_reason for issue in story.repo.issues] == ["completed"]


async def test_removing_one_repository_keeps_the_others(story):
    await story.measure(parse=100)
    other = story.github.create_repository(installed=False)
    await story.github.add_repository(other, beside=story.repo)
    await story.server.settled()
    await story.github.remove_repository(other)
    await story.server.settled()
    assert await is_open(story)
    assert (await story.server.get(f"/api/v1/repos/{other.full_name}"))[0] == 404


async def test_narrowing_an_installation_hides_only_what_it_no_longer_reaches(story):
    await story.measure(parse=100)
    other = Story(story.github, story.server)
    other.repo.installation = story.repo.installation
    await other.measure(parse=100)
    await story.github.narrow_installation(without=other.repo)
    await story.server.settled()
    assert (await is_open(story), await is_open(other)) == (True, False)
    assert await keys_of(other)


async def test_a_job_queued_under_the_old_name_still_reports(story):
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    story.github.fail("GET", "/contents/", repo=story.repo, status=429, headers={"Retry-After": "1"})
    await story.measure(pull, parse=400)
    story.repo.rename(f"{story.repo.name}-renamed")
    await eventually(lambda: pull.checks)
    assert check(pull).conclusion == "failure"


def data_js(commits):
    dice = random.Random(1)
    entries = [
        {
            "commit": {"id": sha},
            "tool": "customSmallerIsBetter",
            "benches": [{"name": "parse", "unit": "ms", "value": dice.gauss(100, 0.5)}],
        }
        for sha in commits
    ]
    return "window.BENCHMARK_DATA = " + json.dumps({"lastUpdate": 0, "entries": {"Benchmark": entries}})


@pytest.mark.slow
async def test_an_imported_history_carries_on(story, tmp_path):
    file = tmp_path / "data.js"
    file.write_text(data_js(["ab12" * 10, *(story.repo.commit() for _ in range(130))]))
    status, _, errors = await benchwarden(story.server, "import", story.repo.full_name, file)
    assert status == 2
    assert "--into" in errors

    await story.land(parse=100)
    status, output, _ = await benchwarden(story.server, "import", story.repo.full_name, file)
    assert (status, output) == (0, "'Benchmark' -> benchmarks/bench: 130 commits of its 131 runs are in the history.\n")
    pull = await story.pull(parse=125)
    assert check(pull).conclusion == "failure"
    assert "noise learned from" in report(pull)


async def test_compare_reads_an_export_back(story, tmp_path):
    await story.history(3, **{"=cmd()": 100})
    pull = await story.pull(**{"=cmd()": 400})
    _, table, _ = await benchwarden(story.server, "export", story.repo.full_name.upper())
    rows = list(csv.DictReader(io.StringIO(table)))
    assert len(rows) == 4 * 20
    assert {(row["test_name"], row["branch"], row["verdict"]) for row in rows} == {
        ("'=cmd()", "main", ""),
        ("'=cmd()", f"pull/{pull.number}", "regressed"),
    }

    (tmp_path / "export.csv").write_text(table)
    status, output, _ = await benchwarden(story.server, "compare", tmp_path / "export.csv", "--format", "json")
    assert status == 1
    assert json.loads(output)["benchmarks"][0]["name"] == "=cmd()"


async def test_backfill_looks_past_runs_that_skipped_their_benchmarks(story):
    for number in range(12):
        story.repo.commit()
        story.run(parse=100) if number < 4 else story.repo.run()
    await story.github.install(story.repo)
    await story.server.settled()
    assert "noise learned from 3 runs" in report(await story.pull(parse=100))
