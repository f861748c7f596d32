"""Asks again for the webhooks that never reached us, or that a restored Redis has lost. GitHub resends none."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from bot.github import GitHubError, Repository
from bot.github.manifest import HEARD
from bot.server.jobs import backfill
from bot.server.jobs.work import Services
from bot.server.queue import Job

log = logging.getLogger(__name__)

KEPT = timedelta(days=3)  # by GitHub
OVERLAP = timedelta(minutes=10)  # a delivery takes a while to be listed
QUEUED = 202
REFUSED = (400, 413, 415)  # these arrived, and we would refuse them again
FOUND_ANYWAY = ("push", "repository")  # the regular refresh of each repository finds these changes


async def catch_up(services: Services, job: Job) -> None:
    began = datetime.now(UTC)
    last_time = await services.store.caught_up()
    since = max(began - KEPT, last_time - OVERLAP) if last_time else began - KEPT
    missed: dict[str, int] = {}  # a redelivery has a new id, but the same guid
    queued: dict[str, int] = {}
    arrived: set[str] = set()
    async for delivery in services.app.items("/app/hook/deliveries", pages=10_000):
        time, status = datetime.fromisoformat(delivery["delivered_at"]), delivery["status_code"]
        if time < since:
            break
        if 200 <= status < 300 or status in REFUSED:
            arrived.add(delivery["guid"])
        elif delivery["event"] in HEARD:
            missed[delivery["guid"]] = delivery["id"]
        if status == QUEUED and last_time and time < began and delivery["event"] not in FOUND_ANYWAY:
            queued[delivery["guid"]] = delivery["id"]
    lost = await _lost(services, queued)
    wanted = [queued[guid] for guid in reversed(lost)]
    wanted += [delivery for guid, delivery in reversed(missed.items()) if guid not in arrived]
    for each in wanted:
        await services.queue.add(Job(kind="redeliver", arguments={"delivery": each}, id=f"redeliver-{each}"))
    for guid in lost:  # ask only once: if this Redis is a copy, GitHub sends them to another server
        await services.store.note_delivery(guid)
    if wanted:
        log.warning("Asking GitHub again for %d missed deliveries", len(wanted))
    if last_time and last_time < began - KEPT:  # GitHub has forgotten some deliveries, but still has their runs
        repos = [repo for repo in await services.store.repos() if not repo.hidden]
        await backfill.queue_all(services, [Repository.model_validate(repo.model_dump()) for repo in repos], "")
    await services.store.set_caught_up(began)


async def _lost(services: Services, queued: Iterable[str]) -> list[str]:
    """The deliveries that we acknowledged, but whose jobs have not started and are not in the queue."""
    started = await services.store.noted_deliveries()
    absent = [guid for guid in queued if guid not in started and not await services.queue.has(guid)]
    started = await services.store.noted_deliveries()  # some may have run meanwhile
    return [guid for guid in absent if guid not in started]


async def redeliver(services: Services, job: Job, delivery: int) -> None:
    try:
        await services.app.call("POST", f"/app/hook/deliveries/{delivery}/attempts")
    except GitHubError as error:
        if error.status not in (400, 404, 422):
            raise
        log.warning("Delivery %d is too old to be sent again", delivery)
