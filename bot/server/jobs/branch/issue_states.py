"""Follows what people do to an incident's issue: closing accepts the new level, and reopening takes that back."""

from bot.github import Repository
from bot.model.incident import Incident
from bot.server.jobs.branch import update
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job
from bot.server.store.records import BRANCH, Branch

RESERVED = 0.5  # the share of the rate limit that is kept for reports


async def changed(work: Work, issue: int) -> None:
    """The issue may have been closed or reopened."""
    reopened = []
    async with work.store.lock(BRANCH):
        for branch, incident in await _with_issues(work):
            if incident.issue == issue:
                incident.state = "open" if await work.github.issue_is_open(issue) else "accepted"
                await work.store.save_branch(branch)
                reopened += [branch] if incident.state == "open" else []
    for branch in reopened:  # it may have recovered while its issue was closed
        commit = max(branch.announced, key=lambda each: branch.places.get(each, -1), default="")
        await update.update(work, commit, name=None if branch.is_default else branch.name)


async def compare_all(services: Services, job: Job) -> None:
    """Runs every few minutes, since subscribing to `issues` events is optional."""
    repos = [repo for repo in await services.store.repos() if not repo.hidden]
    summaries = zip(repos, await services.store.summaries(repos), strict=True)
    if repos := [repo for repo, branches in summaries if any(each.has_issues for each in branches)]:
        arguments = {"login": f"{(await services.app.call('GET', '/app'))['slug']}[bot]"}
        for repo in repos:
            repository = Repository.model_validate(repo.model_dump())
            key = f"compare-issues-{repo.id}"
            await services.queue.add(Job(kind="compare_issues", repository=repository, arguments=arguments, id=key))


async def compare(work: Work, login: str) -> None:
    """One request finds the issues that seem to have changed. GitHub's lists can lag, so each is then asked for."""
    work.github.quota.reserve(RESERVED)
    opened = await work.github.open_issues_of(login)
    for _, incident in await _with_issues(work):
        if incident.issue and (incident.issue in opened) != (incident.state == "open"):
            await changed(work, incident.issue)


async def _with_issues(work: Work) -> list[tuple[Branch, Incident]]:
    """The incidents that have an issue, except recovered ones, whose issues the App closes itself."""
    return [
        (branch, incident)
        for branch in await work.store.branches()
        for incident in branch.incidents
        if incident.issue and not incident.has_recovered
    ]
