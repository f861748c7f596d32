"""Watches a branch: a check on each commit, and an issue for each slowdown that lasts."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import chain

from bot.history import incidents
from bot.model.incident import Incident
from bot.server.jobs.branch import check, issues, retention, tracking, workflow_files
from bot.server.jobs.collect import fetch_missing
from bot.server.jobs.work import Work
from bot.server.results.acceptances import covered, together
from bot.server.results.load import newest_batches
from bot.server.results.missing import problems_and_notes
from bot.server.results.suite_names import workflow_of
from bot.server.store.records import BRANCH, Acceptance, Batch, Branch, Measured, number_of

ANNOUNCED = 50  # commits that `Branch.announced` keeps


async def update(
    work: Work, commit: str, problems: Mapping[str, list[str]] | None = None, *, name: str | None = None
) -> None:
    """Update the issues and the checks after a run on `commit` has ended.

    `problems` are those of that run, under its workflow's name. `name` is None for the default branch.
    """
    async with work.store.lock(BRANCH):
        branch, measured = await retention.trace(work, [commit], name=name)
        if commit not in branch.line:
            return  # force-pushed away, or older than the history
        if not branch.is_default and not branch.announced:
            await work.enqueue("backfill", branch=name)
        branch.announced = [*(each for each in branch.announced if each != commit), commit][-ANNOUNCED:]
        # A failed run leaves no batch, so without this the next workflow to finish would turn the check green.
        branch.problems.setdefault(commit, {}).update(problems or {})
        branch.problems = {each: branch.problems[each] for each in branch.announced if each in branch.problems}
        for incident in branch.incidents:
            if incident.state == "open":
                await issues.notice_closed(work, incident)  # first, or a further step would go to a closed issue
        measured = await _without_deleted_workflows(work, branch, measured)

        policy = (await work.config()).policy
        has_evidence = await _can_follow_incidents(work, branch, measured)
        found, findings = await tracking.track(work, branch, measured)
        if has_evidence:
            at = branch.places
            incidents.rename(branch.incidents, found)
            accepted = await _accepted_on_their_pulls(work, branch, incidents.new_steps(branch.incidents, found, at))
            given = branch.incidents, found, at, policy.streak, datetime.now(UTC), accepted, branch.slot
            branch.incidents = await work.compute(incidents.updated, *given)
        await work.store.save_branch(branch)  # first, so that a retry looks for the same issue

        for incident in branch.incidents:
            if incident.state == "open":
                await issues.keep_current(work, incident, branch)
                await work.store.save_branch(branch)

        # A late result can change the state of the newest commit too.
        with_results = [each for each, batches in measured.items() if any(batch.results for batch in batches)]
        newest = [each for each in with_results[-1:] if each in branch.announced]
        for each in dict.fromkeys([commit, *newest]):
            batches = measured.get(each, [])
            stored = [problem for batch in batches for problem in problems_and_notes(batch)[0]]
            its_problems = list(dict.fromkeys(chain(stored, *branch.problems.get(each, {}).values())))
            await check.publish(work, each, its_problems, branch, measured, findings)


async def _can_follow_incidents(work: Work, branch: Branch, measured: Measured) -> bool:
    """Without its latest runs, a benchmark would look recovered or removed, and its issue would be closed."""
    suites = {alert.suite for each in branch.incidents if each.state == "open" for alert in each.alerts}
    latest = newest_batches(dict(reversed([*measured.items()])), suites, (await work.config()).streak)
    return not any([await fetch_missing(work, batch) for batch in latest])


async def _without_deleted_workflows(work: Work, branch: Branch, measured: Measured) -> dict[str, list[Batch]]:
    """Leave out deleted workflows. Otherwise their issues would stay open for ever, and they would count as stopped."""
    latest = {batch.workflow: commit for commit, batches in measured.items() for batch in batches}
    lately = list(measured)[-(await work.config()).streak :]
    opened = [incident for incident in branch.incidents if incident.state == "open"]
    to_check = {workflow_of(alert.suite) for incident in opened for alert in incident.alerts} | branch.stopped.keys()
    for workflow in (to_check - branch.deleted.keys()) & latest.keys():
        last_run = latest[workflow]
        if last_run not in lately and await workflow_files.was_deleted(work, workflow, last_run, branch.line[-1]):
            branch.deleted[workflow] = last_run
    branch.deleted = {workflow: run for workflow, run in branch.deleted.items() if latest.get(workflow) == run}
    return branch.without_deleted(measured)


async def _accepted_on_their_pulls(work: Work, branch: Branch, steps: Mapping[int, Incident]) -> set[int]:
    """The keys of the steps that were accepted on a pull request that was merged at or near their commit."""
    config, at = await work.config(), branch.places
    alerted = {each.alerts[0].identity for each in steps.values()}
    merged: list[tuple[int, list[Acceptance]]] = []
    for stored in await work.store.reviews_with_acceptances() if steps else ():
        number = number_of(stored.key)
        if number and any(
            each.identity in alerted for acceptance in stored.acceptances for each in acceptance.findings
        ):
            pull = await work.github.pull(number)
            if pull.merged_at and pull.merge_commit_sha in at:
                merged.append((at[pull.merge_commit_sha], stored.acceptances))

    by_span: dict[tuple[int, int], dict[int, Incident]] = {}
    for key, step in steps.items():
        # In plain results, noise can put the first bad commit a little before or after the true one.
        start = at[step.last_good] + (1 if step.paired else -1)
        by_span.setdefault((start, at[step.confirmed]), {})[key] = step
    accepted: set[int] = set()
    for (start, end), within in by_span.items():
        acceptances = together(given for place, given in merged if start <= place <= end)
        covering = covered(acceptances, (step.alerts[0] for step in within.values()), config.min_change)
        accepted |= {key for key, step in within.items() if step.alerts[0].identity in covering}
    return accepted
