"""Watches the default branch: a check on each commit, and an issue for each step that lasts."""

from collections.abc import Sequence
from datetime import UTC, datetime

from bot.jobs import checks
from bot.jobs.acceptances import covered, together
from bot.jobs.default_branch import alerts, incidents, issues, retention
from bot.jobs.default_branch.alerts import LocatedAlert, Tracking
from bot.jobs.pull_request import review
from bot.jobs.results.collect import troubles
from bot.jobs.results.load import Measured, load_past
from bot.jobs.runtime.work import Work
from bot.report.branch import commit_state
from bot.store.records import Acceptance, Branch, Conclusion, Outcome

ANNOUNCED = 50


async def update(work: Work, commit: str, problems: Sequence[str] | None = None) -> None:
    """Update the issues and the checks after a run on `commit` has ended. `problems` are those of that run."""
    async with work.store.lock(checks.BRANCH):
        branch, measured = await retention.trace(work, [commit])
        if commit not in branch.line:
            return  # force-pushed away, or older than the history
        config = await work.config()
        branch.announced = [*(each for each in branch.announced if each != commit), commit][-ANNOUNCED:]
        past = await load_past(work.store, dict(reversed(measured.items())), runs=retention.MOST, samples=False)
        found = await work.compute(alerts.track, past, config.policy, branch.incidents, set(branch.announced))

        news = incidents.refresh(branch, found)
        accepted = await _accepted_on_their_pulls(work, branch, news)
        for index, located in enumerate(news):
            incidents.record(branch, located, datetime.now(UTC), accepted=index in accepted)
        await work.store.save_branch(branch)  # first, so that a retry looks for the same issue

        token = await work.reserve_page(checks.BRANCH, private=work.repository.private) if past else None
        page_url = work.page_url(token)
        for incident in branch.incidents:
            if incident.state == "open":
                await issues.keep_current(work, incident, branch.name, page_url)
                await work.store.save_branch(branch)

        # A late result can change the state of the newest commit too.
        for each in dict.fromkeys(
            [commit, *(newest.commit for newest in past[:1] if newest.commit in branch.announced)]
        ):
            stored = [problem for batch in measured.get(each, ()) for problem in troubles(batch)[0]]
            its_problems = list(dict.fromkeys([*stored, *(problems or () if each == commit else ())]))
            state = await _as_of(work, each, branch, past) or found
            await _check(work, each, branch, state, its_problems, page_url)
        if token:
            name, commit_url = work.repository.full_name, f"{work.repository.html_url}/commit"
            await work.save_page(token, alerts.draw, past, config.policy, name, branch.name, commit_url)


async def _as_of(work: Work, commit: str, branch: Branch, past: Sequence[Measured]) -> Tracking | None:
    """The tracking as it stood at `commit`, or None if no later commit has results."""
    at = incidents.positions(branch)
    earlier = [each for each in past if at[each.commit] <= at[commit]]
    if len(earlier) == len(past):
        return None
    return await work.compute(alerts.track, earlier, (await work.config()).policy, [], set())


async def _accepted_on_their_pulls(work: Work, branch: Branch, news: Sequence[LocatedAlert]) -> set[int]:
    """The indexes of the alerts that were accepted on a pull request which was merged about then."""
    config, at = await work.config(), incidents.positions(branch)
    alerted = {each.alert.identity for each in news}
    merged: list[tuple[int, list[Acceptance]]] = []
    for stored in await work.store.reviews_with_acceptances() if news else ():
        number = review.number_of(stored.key)
        if number and any(
            each.identity in alerted for acceptance in stored.acceptances for each in acceptance.findings
        ):
            pull = await work.github.pull(number)
            if pull.merged_at and pull.merge_commit_sha in at:
                merged.append((at[pull.merge_commit_sha], stored.acceptances))

    accepted: set[int] = set()
    for span in {(each.last_good, each.confirmed) for each in news}:
        # Noise can put the first bad commit a little before or after the true one.
        acceptances = together(given for place, given in merged if at[span[0]] - 1 <= place <= at[span[1]])
        alerts = {index: each.alert for index, each in enumerate(news) if (each.last_good, each.confirmed) == span}
        covering = covered(acceptances, alerts.values(), config.min_change)
        accepted |= {index for index, alert in alerts.items() if alert.identity in covering}
    return accepted


async def _check(
    work: Work, commit: str, branch: Branch, state: Tracking, problems: Sequence[str], page_url: str | None
) -> None:
    config, at = await work.config(), incidents.positions(branch)
    standing = [each for each in branch.incidents if each.state == "open" and at.get(each.confirmed, -1) <= at[commit]]
    conclusion: Conclusion = "neutral" if standing or state.streaks or problems else "success"
    # Only the commit that confirms a step fails: where issues are off, nobody could turn the later ones green.
    if config.on_regression == "fail" and any(each.confirmed == commit for each in standing):
        conclusion = "failure"
    title, summary = commit_state(
        streaks=state.streaks,
        steps=[incidents.note_of(each, branch.name, page_url) for each in standing],
        streak=config.streak,
        runs=state.runs,
        problems=[*problems, *work.config_mistakes],
        page_url=page_url,
    )
    outcome = Outcome(conclusion=conclusion, title=title, summary=summary, url=page_url)
    await checks.publish(work, commit, checks.BRANCH, outcome)
