"""`benchwarden doctor OWNER/REPO#12` shows what the App would do, and does none of it."""

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.server.store import Store
from bot.server.store.dry_run import DryRunStore
from tests.story import benchwarden, report, results


async def value_of(redis, key):
    """A hash's dump can change by itself, since Redis reorders it."""
    return await (redis.hgetall(key) if await redis.type(key) == b"hash" else redis.dump(key))


async def doctor(story, pull):
    """The status and the output. Fails if anything was written."""

    async def stored():
        async with story.redis() as redis:
            keys = [*await redis.keys(f"bw:r:{story.repo.id}:*"), b"bw:links", b"bw:repositories"]
            return {key: await value_of(redis, key) for key in keys}

    before, asked = await stored(), len(story.github.requests_for(story.repo))
    status, output, errors = await benchwarden(story.server, "doctor", f"{story.repo.full_name}#{pull.number}")
    await story.server.settled()
    assert {each.method for each in story.github.requests_for(story.repo)[asked:]} == {"GET"}
    assert await stored() == before
    print(output, errors)
    return status, output


def lines(output, subject):
    return [" ".join(line.split()) for line in output.splitlines() if line[4:].lstrip().startswith(subject + " ")]


async def test_it_shows_the_comment_that_the_app_then_posts(story):
    await story.measure(parse=100)
    base = story.repo.commit()
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    run = story.run(pull, parse=400)
    run.upload("logs", {"build.log": "text"})
    story.repo.run(pull, workflow="Lint")

    status, output = await doctor(story, pull)
    assert status == 0
    assert [line.split()[:3] for line in lines(output, "Run")] == [["ok", "Run", "benchmarks"], ["note", "Run", "lint"]]
    logs, bench = lines(output, "Artifact")
    assert "logs: passed over" in logs
    assert "bench: 1 result" in bench
    assert base[:7] in lines(output, "Base")[0]
    assert lines(output, "Check")[0].startswith("ok Check failure")
    assert lines(output, "Server")

    await story.announce(run)
    quoted = [line[4:] for line in output.splitlines() if line.startswith("  |")]
    assert quoted == report(pull).replace("\N{NO-BREAK SPACE}", " ").splitlines()


async def test_it_says_why_nothing_was_read(story):
    pull = story.repo.open_pull("change", head_repo=story.repo.fork())
    story.repo.run(pull, workflow="CI").upload("results.json", results(parse=100).encode(), archive=False)
    story.repo.run(pull, conclusion="action_required")
    pull.close()
    status, output = await doctor(story, pull)
    assert status == 2
    assert "results.json: passed over" in lines(output, "Artifact")[0]
    assert lines(output, "Check")[0].startswith("ok Check pending")
    assert "approve" in output
    assert "closed" in output


@pytest.mark.slow
async def test_it_asks_for_no_rerun_and_leaves_an_earlier_report_alone(story):
    story.run(parse=100)
    pull = await story.pull(parse=100)
    story.configure("confirm: true\npages: false")
    pull.push()
    story.run(pull, parse=400)
    _, output = await doctor(story, pull)
    assert lines(output, "Re-run")
    assert "change its comment" in lines(output, "Comment")[0]


@pytest.mark.slow
async def test_a_merged_pull_request_is_not_compared_with_itself(story):
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    story.run(pull, parse=400, options={"event": "push"})
    base = pull.base_sha
    pull.merge()
    assert base[:7] in lines((await doctor(story, pull))[1], "Base")[0]


@pytest.mark.slow
async def test_it_makes_no_secret_link(story):
    story.repo.private = True
    story.configure("pages: true")
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    story.run(pull, parse=400)
    assert "/pages/NOT-DRAWN-YET" in (await doctor(story, pull))[1]


async def test_a_write_that_the_dry_run_does_not_know_fails(story):
    async with story.redis() as redis:
        store = DryRunStore(Store(redis).repository(0))
        with pytest.raises(RuntimeError, match="must not send set"):
            await store.mark_answered("any")


@pytest.mark.parametrize("text", ["12", "owner/repo", "owner/repo#", "owner/repo#0", "../x/y#1"])
def test_what_names_no_pull_request_is_refused(text):
    result = CliRunner().invoke(main, ["doctor", text])
    assert result.exit_code == 2
    assert "OWNER/REPO#12" in result.output
