"""Asks again for the webhooks that never reached us. GitHub doesn't resend them by itself."""

import logging
from datetime import UTC, datetime, timedelta

from bot.github import GitHubError
from bot.jobs.events import HEARD
from bot.jobs.runtime.queue import Job
from bot.jobs.runtime.work import Services

log = logging.getLogger(__name__)

KEPT = timedelta(days=3)  # by GitHub
OVERLAP = timedelta(minutes=10)  # a delivery takes a while to be listed
REFUSED = (400, 413, 415)  # these arrived, and we would refuse them again


async def catch_up(services: Services, job: Job) -> None:
    began = datetime.now(UTC)
    last_time = await services.store.caught_up()
    since = max(began - KEPT, last_time - OVERLAP) if last_time else began - KEPT
    missed: dict[str, int] = {}  # a redelivery has a new id, but the same guid
    arrived: set[str] = set()
    async for delivery in services.app.items("/app/hook/deliveries", pages=10_000):
        if datetime.fromisoformat(delivery["delivered_at"]) < since:
            break
        if 200 <= delivery["status_code"] < 300 or delivery["status_code"] in REFUSED:
            arrived.add(delivery["guid"])
        elif delivery["event"] in HEARD:
            missed[delivery["guid"]] = delivery["id"]
    wanted = [delivery for guid, delivery in reversed(missed.items()) if guid not in arrived]
    for each in wanted:
        await services.queue.add(Job(kind="redeliver", arguments={"delivery": each}, id=f"redeliver-{each}"))
    if wanted:
        log.warning("Asking GitHub again for %d missed deliveries", len(wanted))
    await services.store.set_caught_up(began)


async def redeliver(services: Services, job: Job, delivery: int) -> None:
    try:
        await services.app.call("POST", f"/app/hook/deliveries/{delivery}/attempts")
    except GitHubError as error:
        if error.status not in (400, 404, 422):
            raise
        log.warning("Delivery %d is too old to be sent again", delivery)
