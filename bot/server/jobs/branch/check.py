"""The check on one commit of a watched branch."""

from collections.abc import Sequence

from bot.analysis import Row
from bot.analysis.forecast.judging import FEWEST_RUNS
from bot.model.incident import Incident
from bot.report.markdown.commit_check import CommitState, summary, title
from bot.report.words import limits, wording
from bot.server.jobs import checks
from bot.server.jobs.branch import tracking
from bot.server.jobs.work import Work
from bot.server.results.branch import CommitFindings
from bot.server.store.records import Branch, Measured, Outcome, pull_key


async def publish(
    work: Work, commit: str, problems: Sequence[str], branch: Branch, measured: Measured, latest: CommitFindings
) -> None:
    """`measured` is the whole branch, oldest first, and `latest` has the findings of its newest commit."""
    config, at = await work.config(), branch.places
    until_then = {each: batches for each, batches in measured.items() if at[each] <= at[commit]}
    if any(batch.results for each in measured.keys() - until_then for batch in measured[each]):
        latest = await tracking.findings_of(work, branch, until_then)  # the check shows the state at that commit
    page_url = await work.url_of(branch.owner)
    uploads = [upload for batch in measured.get(commit, ()) for upload in batch.results]
    found = latest if uploads else CommitFindings()  # otherwise they belong to an earlier commit

    incidents = _incidents_at(branch, commit)
    accepted = [each for each in branch.incidents if each.state == "accepted" and _confirms(commit, each)]
    explained = {alert.identity for each in (*incidents, *accepted) for alert in each.alerts}
    runs = {upload.suite: latest.runs.get(upload.suite, 0) for upload in uploads}
    plain = [runs[upload.suite] for upload in uploads if not upload.both_sides]
    confirms = any(_confirms(commit, each) for each in incidents)
    breaks = [*filter(limits.is_broken, found.over_limit), *found.broken]
    state = CommitState(
        incidents=incidents,
        streaks=found.streaks,
        unproven=[row for row in found.worse_in_pairs if wording.identity(row) not in explained],
        over_limit=found.over_limit,
        broken=found.broken,
        doubts=found.doubts if uploads else (),
        problems=problems,
        config_mistakes=work.config_mistakes,
        left_out=branch.left_out,
        deleted_from=min(filter(None, branch.histories.values()), default=None),
        runs=max(runs.values(), default=0),
        runs_missing=max(FEWEST_RUNS + 1 - min(plain), 0) if plain else 0,
        streak=config.streak if plain else None,
        page_url=page_url,
        causes_it=confirms or await _any_unaccepted(work, commit, breaks),
        fail_on=config.policy.fail_on,
    )
    outcome = Outcome(conclusion=state.decision.conclusion, title=title(state), summary=summary(state), url=page_url)
    await checks.publish(work, commit, branch.owner, outcome)


def _confirms(commit: str, incident: Incident) -> bool:
    return any(step.confirmed == commit for step in incident.steps)


def _incidents_at(branch: Branch, commit: str) -> list[Incident]:
    """The open incidents at this commit, and those that it confirmed, even if a later commit has fixed them."""
    at, found = branch.places, []
    for each in branch.incidents:
        if each.state == "open" and at.get(each.confirmed, -1) <= at[commit]:
            found.append(each)
        elif each.state == "recovered" and each.alerts and _confirms(commit, each):
            as_then = [alert.model_copy(update={"recovered": False, "after_now": None}) for alert in each.alerts]
            found.append(each.model_copy(update={"alerts": as_then}))
    return found


async def _any_unaccepted(work: Work, commit: str, rows: Sequence[Row]) -> bool:
    """Whether any of the rows was not accepted on the commit's pull request."""
    broken = {row.identity for row in rows}
    if broken and (number := await work.github.pull_that_merged(commit)):
        acceptances = (await work.store.review(pull_key(number))).acceptances
        broken -= {finding.identity for acceptance in acceptances for finding in acceptance.findings}
    return bool(broken)
