"""Announces an incident's opening and its recovery to the operator's chat or mail."""

import logging

from bot.model.incident import Incident
from bot.report.markdown.incident import announcement
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job

log = logging.getLogger(__name__)


async def queue(work: Work, incident: Incident, branch: str) -> None:
    """As a job with a lane of its own, so that a slow service holds up no report."""
    if work.services.notifier:
        title, body = announcement(incident, branch, work.repository.full_name, work.repository.html_url)
        key = f"{incident.id}:{'recovered' if incident.has_recovered else 'opened'}"
        arguments = {"key": key, "title": title, "body": body, "recovered": incident.has_recovered}
        await work.services.queue.add(Job(kind="announce", arguments=arguments, delivery=work.job.delivery))


async def send(services: Services, job: Job, key: str, title: str, body: str, recovered: bool) -> None:
    """At most once. A send that seems to have failed may have arrived, so it is logged and not tried again."""
    if services.notifier and await services.store.claim(key):
        for service in await services.notifier.send(title, body, good_news=recovered):
            log.warning("An announcement could not be sent", extra={"service": service})
