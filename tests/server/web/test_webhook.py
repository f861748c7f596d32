import hmac
import io
import json
from urllib.parse import urlencode

import aiohttp
import pytest

from bot.demo.github.payloads import events
from tests.story import check


def signed(github, body, algorithm="sha256"):
    return f"{algorithm}={hmac.new(github.webhook_secret.encode(), body, algorithm).hexdigest()}"


async def post(server, body, headers):
    sent = {"Content-Type": "application/json", "X-GitHub-Event": "workflow_run", "X-GitHub-Delivery": "by-hand"}
    async with aiohttp.request("POST", f"{server.url}/webhook", data=body, headers=sent | headers) as response:
        return response.status


async def test_a_wrong_or_absent_signature_is_refused_and_queues_nothing(story):
    pull = story.repo.open_pull("change")
    body = json.dumps(events.workflow_run(story.repo, story.run(pull, parse=100))).encode()
    for headers in (
        {},
        {"X-Hub-Signature-256": "sha256=" + "0" * 64},
        {"X-Hub-Signature-256": "sha256=é"},
        {"X-Hub-Signature-256": signed(story.github, body + b" ")},
        {"X-Hub-Signature-256": signed(story.github, body, "sha1")},
        {"X-Hub-Signature": signed(story.github, body, "sha1")},
    ):
        assert await post(story.server, body, headers) == 401
    await story.server.settled()
    assert not story.github.requests_for(story.repo)


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"null", b"\xff", b"[" * 100_000, b'{"action": "completed", "installation": {"id": 1}}'],
    ids=["empty", "cut", "null", "not text", "nested", "no run"],
)
async def test_a_signed_body_that_is_no_webhook_is_a_bad_request(story, body):
    assert await post(story.server, body, {"X-Hub-Signature-256": signed(story.github, body)}) == 400


async def test_a_large_form_encoded_delivery_is_taken(story):
    pull = story.repo.open_pull("change")
    payload = events.workflow_run(story.repo, story.run(pull, parse=100)) | {"padding": "x" * 2**21}
    body = urlencode({"payload": json.dumps(payload)}).encode()
    headers = {"Content-Type": "application/x-www-form-urlencoded", "X-Hub-Signature-256": signed(story.github, body)}
    assert await post(story.server, io.BytesIO(body), headers) == 202
    await story.server.settled()
    assert check(pull).status == "completed"


async def test_events_of_no_interest_are_acknowledged(story):
    assert (await story.github.ping()).status == 200
    assert (await story.github.announce(story.repo.run(status="in_progress"))).status == 200
