"""Tells people of an incident: its issue, a comment on the pull request that caused it, and an announcement."""

import hashlib
import logging
from datetime import timedelta

from bot.github import tolerating
from bot.history.incidents import id_start
from bot.model.incident import Incident, Step
from bot.report.markdown import incident as texts
from bot.report.markdown.incident import announcement
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job
from bot.server.store.records import Branch

CANNOT_POST = (403, 404, 410)  # issues are disabled, the pull request is locked, or the App may not write there
MARKER = "<!-- benchwarden: "  # then the incident's id
CAUSE_MARKER = "<!-- benchwarden: slowed the branch -->"
log = logging.getLogger(__name__)


async def notice_closed(work: Work, incident: Incident) -> None:
    """If a person closed its issue, the new level is accepted."""
    if incident.issue and not incident.has_recovered and not await work.github.issue_is_open(incident.issue):
        incident.state = "accepted"


async def keep_current(work: Work, incident: Incident, branch: Branch) -> None:
    """Update the issue, announcement and comments. Each step checks if it is done, so a retry repeats nothing."""
    for step in incident.steps:
        step.pull = step.pull or await _pull_of(work, step.first)
    with tolerating(*CANNOT_POST):
        if incident.issue is None and incident.alerts:
            await _find_issue(work, incident, branch)
        if incident.state == "accepted":
            return
        await _write(work, incident, branch)
    if incident.has_recovered:
        if incident.alerts and not incident.to_announce:
            await _announce(work, incident, branch.name)
        incident.state = "recovered"
        return
    if incident.to_announce:
        await _announce(work, incident, branch.name)
        incident.to_announce = False
    for step in incident.steps if (await work.config()).comment != "never" else ():
        if step.to_comment and step.pull and await _is_one_pull(work, step, branch):
            with tolerating(*CANNOT_POST):
                if not await work.github.own_comments(step.pull, CAUSE_MARKER):
                    text = texts.on_pull(incident, step, branch.name)
                    await work.github.add_comment(step.pull, f"{CAUSE_MARKER}\n{text}")
            step.to_comment = False


async def _pull_of(work: Work, commit: str) -> int | None:
    with tolerating(404, 422):  # force-pushed away
        return await work.github.pull_that_merged(commit)
    return None


async def _is_one_pull(work: Work, step: Step, branch: Branch) -> bool:
    """Whether every commit that may be the cause came with the step's pull request, as in a merge by rebasing."""
    if not step.unmeasured or step.last_good not in branch.line:
        return not step.unmeasured
    return await _pull_of(work, branch.line[branch.line.index(step.last_good) + 1]) == step.pull


async def _find_issue(work: Work, incident: Incident, branch: Branch) -> None:
    """An earlier try may have opened one and lost GitHub's reply, or Redis may have been restored from before it."""
    at = branch.places
    causes = branch.line[at.get(incident.last_good, len(at)) + 1 : at.get(incident.confirmed, -1) + 1]
    ids = [incident.id, *(id_start(branch.slot, commit) for commit in causes)]
    since = min(incident.opened, branch.dates.get(incident.last_good, incident.opened)) - timedelta(days=1)
    taken = {each.issue for each in branch.incidents}
    for issue in await work.github.own_issues(tuple(MARKER + each for each in ids), since):
        if issue.number not in taken:
            incident.issue = issue.number
            incident.to_announce &= incident.id in issue.body  # otherwise it was announced before Redis was restored
            if issue.closed_by == "person":
                incident.state = "accepted"
            elif issue.closed_by and not incident.has_recovered:
                await work.github.edit_issue(issue.number, state="open")
            return


async def _write(work: Work, incident: Incident, branch: Branch) -> None:
    if not incident.alerts:  # its benchmarks are no longer tracked, so the issue's text is left as it is
        if incident.issue:
            await work.github.edit_issue(incident.issue, state="closed", state_reason="not_planned")
        return
    page_url = await work.url_of(branch.owner, f"/incidents/{incident.id}")
    title, body = texts.title(incident), f"{MARKER}{incident.id} -->\n{texts.body(incident, branch.name, page_url)}"
    digest = hashlib.sha256((title + body).encode()).hexdigest()
    if incident.issue is None:
        if not incident.has_recovered:
            incident.issue = await _open(work, title, body)
    elif incident.has_recovered:
        await work.github.edit_issue(incident.issue, title=title, body=body, state="closed", state_reason="completed")
    elif digest != incident.issue_digest:
        await work.github.edit_issue(incident.issue, title=title, body=body)
    incident.issue_digest = digest


async def _open(work: Work, title: str, body: str) -> int:
    """GitHub refuses the whole issue if one assignee can't be assigned. They are then tried one by one."""
    config = await work.config()
    with tolerating(422):
        return await work.github.add_issue(title, body, config.labels, config.assignees)
    number = await work.github.add_issue(title, body, config.labels)
    for user in config.assignees:
        with tolerating(422):
            await work.github.assign(number, user)
    return number


async def _announce(work: Work, incident: Incident, branch: str) -> None:
    """Queue a message for the operator's chat or mail. It has its own lane, so a slow service delays no report."""
    if work.services.notifier:
        title, body = announcement(incident, branch, work.repository.full_name, work.repository.html_url)
        key = f"{incident.id}:{'recovered' if incident.has_recovered else 'opened'}"
        arguments = {"key": key, "title": title, "body": body, "recovered": incident.has_recovered}
        await work.services.queue.add(Job(kind="announce", arguments=arguments, delivery=work.job.delivery))


async def send_announcement(services: Services, job: Job, key: str, title: str, body: str, recovered: bool) -> None:
    """At most once. A send that seems to have failed may have arrived, so it is logged and not tried again."""
    if services.notifier and await services.store.claim_announcement(key):
        for service in await services.notifier.send(title, body, good_news=recovered):
            log.warning("An announcement could not be sent", extra={"service": service})
