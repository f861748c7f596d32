"""Tells people of an incident: its issue, a comment on the pull request that caused it, and an announcement."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from bot.github import GitHubError
from bot.jobs import announce
from bot.jobs.branch import incidents
from bot.jobs.branch.alerts import alert_of
from bot.jobs.runtime.work import Work
from bot.report import incident as texts
from bot.report.incident import IncidentNote, Onset
from bot.store.records import BRANCH, Branch, Incident, Step

OFF = (403, 404, 410)  # issues are disabled, the pull request is locked, or the App may not write there
MARKER = "<!-- benchwarden: "  # then the incident's id
CAUSE_MARKER = "<!-- benchwarden: slowed the branch -->"


def note_of(incident: Incident, branch: Branch, page_url: str | None) -> IncidentNote:
    ends = {incident.confirmed, *(alert.last for alert in incident.alerts)}
    last = next((commit for commit in reversed(branch.line) if commit in ends), incident.confirmed)
    return IncidentNote(
        branch.name,
        tuple(map(alert_of, incident.alerts)),
        _onset(incident),
        crept_until=last if incident.kind == "drift" else None,
        further=tuple(map(_onset, incident.further)),
        recovered=frozenset(alert.identity for alert in incident.alerts if alert.recovered),
        issue=incident.issue,
        page_url=page_url,
    )


def _onset(step: Step) -> Onset:
    return Onset(step.first, step.last_good, step.unmeasured, step.pull)


async def notice_closed(work: Work, incident: Incident) -> None:
    """If a person closed its issue, the new level stands."""
    if incident.issue and not _has_recovered(incident) and not await work.github.issue_is_open(incident.issue):
        incident.state = "accepted"


async def accept(work: Work, issue: int) -> None:
    """Its issue was just closed. The branch's next update would notice, but the dashboard should not wait for that."""
    async with work.store.lock(BRANCH):
        for branch in await work.store.branch(), *await work.store.other_branches():
            for incident in branch.incidents:
                if incident.state == "open" and incident.issue == issue and not _has_recovered(incident):
                    incident.state = "accepted"
                    await work.store.save_branch(branch)


async def keep_current(work: Work, incident: Incident, branch: Branch, page_url: str | None) -> None:
    """Each part looks first whether it was done, so a retry repeats nothing."""
    for step in incident.steps:
        step.pull = step.pull or await _pull_of(work, step.first)
    with _tolerating(*OFF):
        if incident.issue is None and incident.alerts:
            await _find_issue(work, incident, branch)
        if incident.state == "accepted":
            return
        await _write(work, incident, note_of(incident, branch, page_url))
    note = note_of(incident, branch, page_url)
    if _has_recovered(incident):
        if incident.alerts and not incident.to_announce:
            await announce.queue(work, f"{incident.id}:recovered", note)
        incident.state = "recovered"
        return
    if incident.to_announce:
        await announce.queue(work, f"{incident.id}:opened", note)
        incident.to_announce = False
    for step in incident.steps if (await work.config()).comment != "never" else ():
        if step.to_comment and step.pull and await _is_one_pull(work, step, branch):
            with _tolerating(*OFF):
                if not await work.github.own_comments(step.pull, CAUSE_MARKER):
                    await work.github.add_comment(step.pull, f"{CAUSE_MARKER}\n{texts.on_pull(note, _onset(step))}")
            step.to_comment = False


def _has_recovered(incident: Incident) -> bool:
    """Also if all its benchmarks are retired."""
    return all(alert.recovered for alert in incident.alerts)


@contextmanager
def _tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        if error.status not in statuses:
            raise


async def _pull_of(work: Work, commit: str) -> int | None:
    with _tolerating(404, 422):  # force-pushed away
        return await work.github.pull_that_merged(commit)
    return None


async def _is_one_pull(work: Work, step: Step, branch: Branch) -> bool:
    """Whether every commit that may be the cause came with the step's pull request, as in a merge by rebasing."""
    if not step.unmeasured or step.last_good not in branch.line:
        return not step.unmeasured
    return await _pull_of(work, branch.line[branch.line.index(step.last_good) + 1]) == step.pull


async def _find_issue(work: Work, incident: Incident, branch: Branch) -> None:
    """An earlier try may have opened one and lost GitHub's reply, or Redis may have been restored from before it."""
    at = incidents.positions(branch)
    causes = branch.line[at.get(incident.last_good, len(at)) + 1 : at.get(incident.confirmed, -1) + 1]
    ids = [incident.id, *(incidents.id_start(branch, commit) for commit in causes)]
    since = min(incident.opened, branch.dates.get(incident.last_good, incident.opened)) - timedelta(days=1)
    taken = {each.issue for each in branch.incidents}
    for issue in await work.github.own_issues(tuple(MARKER + each for each in ids), since):
        if issue.number not in taken:
            incident.issue = issue.number
            incident.to_announce &= incident.id in issue.body  # else the lost incident was announced
            if issue.closed_by == "person":
                incident.state = "accepted"
            elif issue.closed_by and not _has_recovered(incident):
                await work.github.edit_issue(issue.number, state="open")
            return


async def _write(work: Work, incident: Incident, note: IncidentNote) -> None:
    if not incident.alerts:  # they are retired, so the text stays as it last was
        if incident.issue:
            await work.github.edit_issue(incident.issue, state="closed", state_reason="not_planned")
        return
    title, body = texts.title(note), f"{MARKER}{incident.id} -->\n{texts.body(note)}"
    digest = hashlib.sha256((title + body).encode()).hexdigest()
    if incident.issue is None:
        if not _has_recovered(incident):
            incident.issue = await _open(work, title, body)
    elif _has_recovered(incident):
        await work.github.edit_issue(incident.issue, title=title, body=body, state="closed", state_reason="completed")
    elif digest != incident.issue_digest:
        await work.github.edit_issue(incident.issue, title=title, body=body)
    incident.issue_digest = digest


async def _open(work: Work, title: str, body: str) -> int:
    """GitHub refuses the whole issue if one assignee can't be assigned. They are then tried one by one."""
    config = await work.config()
    with _tolerating(422):
        return await work.github.add_issue(title, body, config.labels, config.assignees)
    number = await work.github.add_issue(title, body, config.labels)
    for user in config.assignees:
        with _tolerating(422):
            await work.github.assign(number, user)
    return number
