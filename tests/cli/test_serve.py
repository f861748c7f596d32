"""`benchwarden serve` as a process: its logs, its ways of ending, and its data."""

import asyncio
import json
import re
import shutil
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.demo.server import Server, eventually
from tests.story import Story, check, report

OPERATING = Path(__file__).parents[2] / "docs/operating.md"
NO_APP = dict.fromkeys(["BENCHWARDEN_APP_ID", "BENCHWARDEN_PRIVATE_KEY", "BENCHWARDEN_WEBHOOK_SECRET"], "")


async def begin_a_slow_job(story, seconds):
    pull = story.repo.open_pull("change")
    story.github.fail("GET", "^/storage/", delay=seconds)
    before = len(story.github.downloads)
    delivery = await story.github.announce(story.run(pull, parse=20))
    await eventually(lambda: len(story.github.downloads) > before)
    return pull, delivery


async def follow_the_manual(heading, folder, **variables):
    script = re.search(rf"### {heading}\n.*?```sh\n(.*?)```", OPERATING.read_text(), re.S)[1]
    settings = "".join(f"{name}={value}\n" for name, value in variables.items())
    shell = await asyncio.create_subprocess_exec("sh", "-ec", settings + script, cwd=folder)
    assert await shell.wait() == 0


@pytest.mark.slow
async def test_sigterm_finishes_the_job_under_way_and_the_log_tells_of_it(own_github, folder):
    async with Server(own_github, folder, BENCHWARDEN_LOG_LEVEL="DEBUG") as server:
        story = Story(own_github, server)
        _, delivery = await begin_a_slow_job(story, 1)
        assert await server.stop() == 0

    log = server.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    assert all({"time", "level", "message"} <= line.keys() for line in lines)
    told = [(line["message"], line.get("job"), line.get("delivery")) for line in lines]
    assert ("Queued.", None, delivery.guid) in told
    assert told.index(("Stopping", None, None)) < told.index(("Job done", "workflow_finished", delivery.guid))
    assert {line["level"] for line in lines} == {"DEBUG", "INFO"}

    signatures = [value for each in own_github.downloads for value in each.query.values() if len(value) > 25]
    assert own_github.tokens
    assert signatures
    for secret in own_github.webhook_secret, own_github.private_key[40:80], *own_github.tokens, *signatures, "eyJ":
        assert secret not in log
    assert not (folder / "data/redis/socket").exists()


@pytest.mark.slow
async def test_a_job_that_outlasts_the_drain_is_done_after_the_restart(own_github, folder):
    async with Server(own_github, folder, BENCHWARDEN_DRAIN_SECONDS="0.2", BENCHWARDEN_LEASE_SECONDS="1") as server:
        pull, _ = await begin_a_slow_job(Story(own_github, server), 600)
        assert await server.stop() == 0
        assert not pull.bot_comments
        lines = [json.loads(line) for line in server.log.read_text().splitlines()]
        assert [line["message"] for line in lines if line["level"] != "INFO"] == [
            "Some jobs did not finish in time. They will be run again."
        ]
        assert not (folder / "data/redis/socket").exists()

        await server.start()
        await eventually(lambda: pull.bot_comments)
        assert "parse" in report(pull)


@pytest.mark.slow
async def test_history_survives_sigkill_and_comes_back_from_a_backup(own_github, folder):
    data = folder / "data"
    data.mkdir()
    keys = {"app_id": own_github.app_id, "private_key": own_github.private_key}
    (data / "credentials.json").write_text(json.dumps(keys | {"webhook_secret": own_github.webhook_secret}))
    async with Server(own_github, folder, BENCHWARDEN_LEASE_SECONDS="1", **NO_APP) as server:
        story = Story(own_github, server)
        await story.history(parse=10)
        await server.kill()
        await server.start()  # beside the Redis that the first one left running

        await follow_the_manual("Backing up", folder, DATA=data)
        assert await server.stop() == 0
        await eventually(lambda: not (data / "redis/socket").exists())
        shutil.rmtree(data)
        data.mkdir()
        await follow_the_manual("Restoring", folder, DATA=data)

        await server.start()
        before = len(own_github.downloads)
        pull = await story.pull(parse=20)
        assert check(pull).conclusion == "failure"
        assert len(own_github.downloads) == before + 1  # the history came from the backup, not from GitHub


@pytest.fixture
def refusal(own_github, folder, monkeypatch):
    """Runs `serve` in a thread of this process, and returns the message with which it refuses to start."""
    monkeypatch.setattr("bot.server.telemetry.log_as_json", lambda level: None)
    monkeypatch.setattr(asyncio.SelectorEventLoop, "add_signal_handler", lambda *_: None)  # for the main thread only

    async def run(*arguments, **variables):
        environment = Server(own_github, folder, **variables).environment
        result = await asyncio.to_thread(CliRunner().invoke, main, ["serve", *arguments], env=environment)
        assert result.exit_code == 2
        return result.stderr

    return run


@pytest.mark.parametrize("role", ["web", "worker"])
async def test_half_a_server_needs_credentials_and_a_shared_redis(refusal, role):
    assert f"--role {role} needs the App's credentials" in await refusal("--role", role, **NO_APP)
    assert f"--role {role} needs REDIS_URL" in await refusal("--role", role)


async def test_it_never_runs_without_a_webhook_secret(refusal):
    assert "Set BENCHWARDEN_WEBHOOK_SECRET too" in await refusal(BENCHWARDEN_WEBHOOK_SECRET="")


async def test_it_offers_no_set_up_where_it_could_not_save_the_keys(refusal, folder):
    (folder / "data").write_text("in the way")
    assert "Set BENCHWARDEN_DATA_DIR" in await refusal(**NO_APP, REDIS_URL=f"unix://{folder}/none")


async def test_a_redis_that_cannot_be_used_is_named_without_its_password(refusal, folder):
    for url in f"unix://:swordfish@{folder}/none", "swordfish@127.0.0.1":
        message = await refusal(REDIS_URL=url)
        assert "REDIS_URL" in message
        assert "swordfish" not in message


async def test_a_port_in_use_is_named_and_no_redis_is_left_behind(refusal, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Set PORT" in await refusal(PORT=str(taken.getsockname()[1]))
    assert not (folder / "data/redis/socket").exists()
