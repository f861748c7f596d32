"""Folds what the analysis sights, again at every commit, into one incident for each step. Pure."""

import uuid
from collections.abc import Mapping
from datetime import datetime

from bot.jobs.default_branch.alerts import Sighting, Survey, alert_of
from bot.report.context import Step
from bot.store.records import Drop, Identity, Incident, Watch


def positions(watch: Watch) -> dict[str, int]:
    return {commit: index for index, commit in enumerate(watch.line)}


def refresh(watch: Watch, survey: Survey) -> list[Sighting]:
    """Bring the incidents up to date, and return the sightings that none of them has."""
    at = positions(watch)
    watch.incidents = [each for each in watch.incidents if each.state == "open" or each.confirmed in at]
    known: dict[Identity, list[tuple[Incident, Drop]]] = {}
    for incident in watch.incidents:
        if incident.state == "open":
            incident.drops = [drop for drop in incident.drops if drop.identity not in survey.retired]
        for drop in incident.drops:
            drop.recovered |= (incident.id, drop.identity) in survey.recovered
            known.setdefault(drop.identity, []).append((incident, drop))

    news = []
    for sighting in survey.sightings:
        same = [pair for pair in known.get(sighting.drop.identity, ()) if _repeats(sighting, *pair, at)]
        if same and same[0][0].state == "open":
            _sharpen(same[0][0], sighting, at)
        elif not same and not sighting.drop.recovered and sighting.drop.identity not in survey.retired:
            news.append(sighting)
    return news


def record(watch: Watch, sighting: Sighting, now: datetime, *, accepted: bool) -> None:
    """Add the sighting to its step's incident. One that its pull request accepted is kept apart, with no issue."""
    at = positions(watch)
    for incident in watch.incidents:
        waived = incident.state == "accepted" and incident.issue is None
        if incident.state != "recovered" and waived == accepted and _shares_culprit(sighting, incident, at):
            incident.drops.append(sighting.drop)
            incident.confirmed = max(incident.confirmed, sighting.confirmed, key=lambda commit: at.get(commit, -1))
            return
    watch.incidents.append(
        Incident(
            id=uuid.uuid4().hex,
            opened=now,
            first=sighting.first,
            last_good=sighting.last_good,
            confirmed=sighting.confirmed,
            unmeasured=at[sighting.first] - at[sighting.last_good] - 1,
            drops=[sighting.drop],
            state="accepted" if accepted else "open",
        )
    )


def step_of(incident: Incident, branch: str, page_url: str | None) -> Step:
    alerts = tuple(map(alert_of, incident.drops))
    recovered = frozenset(drop.identity for drop in incident.drops if drop.recovered)
    return Step(
        branch, alerts, incident.first, incident.last_good, incident.unmeasured, incident.pull, recovered, page_url
    )


def _repeats(sighting: Sighting, incident: Incident, drop: Drop, at: Mapping[str, int]) -> bool:
    if at[sighting.first] <= at.get(incident.confirmed, -1) and at.get(incident.first, -1) <= at[sighting.confirmed]:
        return True
    # After a force push the commits are others, but the step still starts from the old level.
    from_old_level = abs(sighting.drop.before - drop.before) < abs(sighting.drop.before - drop.after)
    return incident.state == "open" and not drop.recovered and from_old_level


def _shares_culprit(sighting: Sighting, incident: Incident, at: Mapping[str, int]) -> bool:
    if incident.first not in at or incident.last_good not in at:
        return False
    return at[sighting.last_good] < at[incident.first] and at[incident.last_good] < at[sighting.first]


def _sharpen(incident: Incident, sighting: Sighting, at: Mapping[str, int]) -> None:
    """Results that come late can narrow the span of suspects, and a force push can replace it."""
    rewritten = incident.first not in at or incident.last_good not in at
    unmeasured = at[sighting.first] - at[sighting.last_good] - 1
    if rewritten or (_shares_culprit(sighting, incident, at) and unmeasured < incident.unmeasured):
        if sighting.first != incident.first:
            incident.pull = None
        incident.first, incident.last_good, incident.unmeasured = sighting.first, sighting.last_good, unmeasured
    if incident.confirmed not in at:
        incident.confirmed = sighting.confirmed
