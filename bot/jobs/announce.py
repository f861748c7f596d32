"""Announces an incident's opening and its recovery to the operator's chat or mail."""

import logging

from bot.jobs.runtime.queue import Job
from bot.jobs.runtime.work import Services, Work
from bot.report.incident import IncidentNote, announcement

log = logging.getLogger(__name__)


async def queue(work: Work, key: str, note: IncidentNote) -> None:
    """As a job with a lane of its own, so that a slow service holds up no report."""
    if work.services.notifier:
        title, body = announcement(note, work.repository.full_name, work.repository.html_url)
        arguments = {"key": key, "title": title, "body": body, "recovered": note.has_recovered}
        await work.services.queue.add(Job(kind="announce", arguments=arguments, delivery=work.job.delivery))


async def send(services: Services, job: Job, key: str, title: str, body: str, recovered: bool) -> None:
    """At most once. A send that seems to have failed may have arrived, so it is logged and not tried again."""
    if services.notifier and await services.store.claim(key):
        for service in await services.notifier.send(title, body, good_news=recovered):
            log.warning("An announcement could not be sent", extra={"service": service})
