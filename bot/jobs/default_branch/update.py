"""Watches the default branch: a check on each commit, and an issue for each step that lasts."""

from collections.abc import Sequence
from datetime import UTC, datetime

from bot.jobs import checks
from bot.jobs.acceptances import covered, together
from bot.jobs.default_branch import alerts, incidents, issues, retention
from bot.jobs.default_branch.alerts import Sighting, Survey
from bot.jobs.pull_request import review
from bot.jobs.results.collect import troubles
from bot.jobs.results.load import Measured, load_past
from bot.jobs.runtime.work import Work
from bot.report.branch import commit_state
from bot.store.records import Conclusion, Consent, Outcome, Watch

ANNOUNCED = 50


async def update(work: Work, commit: str, problems: Sequence[str] | None = None) -> None:
    """Take in a commit whose run has ended, with the `problems` of that run."""
    async with work.store.lock(checks.BRANCH):
        watch, measured = await retention.trace(work, [commit])
        if commit not in watch.line:
            return  # force-pushed away, or older than the history
        config = await work.config()
        watch.announced = [*(each for each in watch.announced if each != commit), commit][-ANNOUNCED:]
        past = await load_past(work.store, dict(reversed(measured.items())), runs=retention.MOST, samples=False)
        found = await work.compute(alerts.survey, past, config.policy, watch.incidents, set(watch.announced))

        news = incidents.refresh(watch, found)
        accepted = await _accepted_on_their_pulls(work, watch, news)
        for index, sighting in enumerate(news):
            incidents.record(watch, sighting, datetime.now(UTC), accepted=index in accepted)
        await work.store.save_watch(watch)  # first, so that a retry looks for the same issue

        token = await work.reserve_page(checks.BRANCH, private=work.repository.private) if past else None
        page_url = work.page_url(token)
        for incident in watch.incidents:
            if incident.state == "open":
                await issues.keep_current(work, incident, watch.branch, page_url)
                await work.store.save_watch(watch)

        # A late result can change the state of the newest commit too.
        for each in dict.fromkeys(
            [commit, *(newest.commit for newest in past[:1] if newest.commit in watch.announced)]
        ):
            stored = [problem for batch in measured.get(each, ()) for problem in troubles(batch)[0]]
            its_problems = list(dict.fromkeys([*stored, *(problems or () if each == commit else ())]))
            state = await _as_of(work, each, watch, past) or found
            await _check(work, each, watch, state, its_problems, page_url)
        if token:
            name, commit_url = work.repository.full_name, f"{work.repository.html_url}/commit"
            await work.save_page(token, alerts.draw, past, config.policy, name, watch.branch, commit_url)


async def _as_of(work: Work, commit: str, watch: Watch, past: Sequence[Measured]) -> Survey | None:
    """The survey as it stood at `commit`, or None if no later commit has results."""
    at = incidents.positions(watch)
    earlier = [each for each in past if at[each.commit] <= at[commit]]
    if len(earlier) == len(past):
        return None
    return await work.compute(alerts.survey, earlier, (await work.config()).policy, [], set())


async def _accepted_on_their_pulls(work: Work, watch: Watch, news: Sequence[Sighting]) -> set[int]:
    """The indexes of the sightings that were accepted on a pull request which was merged about then."""
    config, at = await work.config(), incidents.positions(watch)
    sighted = {each.drop.identity for each in news}
    merged: list[tuple[int, list[Consent]]] = []
    for stored in await work.store.consenting_reviews() if news else ():
        number = review.number_of(stored.key)
        if number and any(each.identity in sighted for consent in stored.consents for each in consent.findings):
            pull = await work.github.pull(number)
            if pull.merged_at and pull.merge_commit_sha in at:
                merged.append((at[pull.merge_commit_sha], stored.consents))

    accepted: set[int] = set()
    for span in {(each.last_good, each.confirmed) for each in news}:
        # Noise can put the first bad commit a little before or after the true one.
        consents = together(given for place, given in merged if at[span[0]] - 1 <= place <= at[span[1]])
        drops = {index: each.drop for index, each in enumerate(news) if (each.last_good, each.confirmed) == span}
        covering = covered(consents, drops.values(), config.min_change)
        accepted |= {index for index, drop in drops.items() if drop.identity in covering}
    return accepted


async def _check(
    work: Work, commit: str, watch: Watch, state: Survey, problems: Sequence[str], page_url: str | None
) -> None:
    config, at = await work.config(), incidents.positions(watch)
    standing = [each for each in watch.incidents if each.state == "open" and at.get(each.confirmed, -1) <= at[commit]]
    conclusion: Conclusion = "neutral" if standing or state.streaks or problems else "success"
    # Only the commit that confirms a step fails: where issues are off, nobody could turn the later ones green.
    if config.on_regression == "fail" and any(each.confirmed == commit for each in standing):
        conclusion = "failure"
    title, summary = commit_state(
        streaks=state.streaks,
        steps=[incidents.step_of(each, watch.branch, page_url) for each in standing],
        streak=config.streak,
        runs=state.runs,
        problems=[*problems, *work.config_mistakes],
        page_url=page_url,
    )
    outcome = Outcome(conclusion=conclusion, title=title, summary=summary, url=page_url)
    await checks.publish(work, commit, checks.BRANCH, outcome)
