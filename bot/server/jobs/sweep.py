"""Deletes the objects that Redis has not named for a week."""

import logging

from bot.server.jobs.work import Services
from bot.server.queue import Job

log = logging.getLogger(__name__)


async def objects(services: Services, job: Job) -> None:
    if deleted := await services.store.blobs.sweep():
        log.info("Deleted %d objects that were no longer in use", deleted)
