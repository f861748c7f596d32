"""Opens, updates and closes the issue of an incident."""

import hashlib
from datetime import timedelta

from bot.github import GitHubError
from bot.jobs.default_branch.incidents import note_of
from bot.jobs.runtime.work import Work
from bot.report import branch
from bot.store.records import Incident

OFF = (403, 404, 410)  # issues are disabled, or the App may not write them


async def keep_current(work: Work, incident: Incident, branch_name: str, page_url: str | None) -> None:
    recovered = all(alert.recovered for alert in incident.alerts)
    if incident.issue and not await work.github.issue_is_open(incident.issue):
        incident.state = "recovered" if recovered else "accepted"  # a person closed it, so the new level stands
        return
    incident.pull = incident.pull or await _pull_of(work, incident)
    try:
        await _write(work, incident, branch_name, page_url, close=recovered)
    except GitHubError as error:
        if error.status not in OFF:
            raise
    if recovered:
        incident.state = "recovered"


async def _pull_of(work: Work, incident: Incident) -> int | None:
    try:
        return await work.github.pull_that_merged(incident.first)
    except GitHubError as error:
        if error.status not in (404, 422):  # force-pushed away
            raise
        return None


async def _write(work: Work, incident: Incident, branch_name: str, page_url: str | None, *, close: bool) -> None:
    if not incident.alerts:  # they are ignored or no longer measured, so the text stays as it last was
        if incident.issue:
            await work.github.edit_issue(incident.issue, state="closed", state_reason="not_planned")
        return
    step = note_of(incident, branch_name, page_url)
    marker = f"<!-- benchwarden: {incident.id} -->"
    title, body = branch.issue_title(step), f"{marker}\n{branch.issue_body(step)}"
    digest = hashlib.sha256((title + body).encode()).hexdigest()
    if incident.issue is None:
        # Look first: an earlier try may have opened one, and lost GitHub's reply.
        incident.issue = await work.github.own_issue(marker, since=incident.opened - timedelta(days=1))
    if incident.issue is None:
        if not close:
            incident.issue = await work.github.add_issue(title, body)
    elif close:
        await work.github.edit_issue(incident.issue, title=title, body=body, state="closed", state_reason="completed")
    elif digest != incident.issue_digest:
        await work.github.edit_issue(incident.issue, title=title, body=body)
    incident.issue_digest = digest
