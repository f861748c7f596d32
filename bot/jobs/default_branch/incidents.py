"""Groups alerts into incidents. The analysis finds the same alerts again at every commit, so most are known. Pure."""

import uuid
from collections.abc import Mapping
from datetime import datetime

from bot.jobs.default_branch.alerts import LocatedAlert, Tracking, alert_of
from bot.report.context import IncidentNote
from bot.store.records import Branch, Identity, Incident, StoredAlert


def positions(branch: Branch) -> dict[str, int]:
    return {commit: index for index, commit in enumerate(branch.line)}


def refresh(branch: Branch, tracking: Tracking) -> list[LocatedAlert]:
    """Bring the incidents up to date, and return the alerts that none of them has."""
    at = positions(branch)
    branch.incidents = [each for each in branch.incidents if each.state == "open" or each.confirmed in at]
    known: dict[Identity, list[tuple[Incident, StoredAlert]]] = {}
    for incident in branch.incidents:
        if incident.state == "open":
            incident.alerts = [alert for alert in incident.alerts if alert.identity not in tracking.retired]
        for alert in incident.alerts:
            alert.recovered |= (incident.id, alert.identity) in tracking.recovered
            known.setdefault(alert.identity, []).append((incident, alert))

    news = []
    for located in tracking.located:
        same = [pair for pair in known.get(located.alert.identity, ()) if _repeats(located, *pair, at)]
        if same and same[0][0].state == "open":
            _sharpen(same[0][0], located, at)
        elif not same and not located.alert.recovered and located.alert.identity not in tracking.retired:
            news.append(located)
    return news


def record(branch: Branch, located: LocatedAlert, now: datetime, *, accepted: bool) -> None:
    """Add the alert to the incident of its commit. One that was accepted on its pull request gets no issue."""
    at = positions(branch)
    for incident in branch.incidents:
        waived = incident.state == "accepted" and incident.issue is None
        if incident.state != "recovered" and waived == accepted and _shares_culprit(located, incident, at):
            incident.alerts.append(located.alert)
            incident.confirmed = max(incident.confirmed, located.confirmed, key=lambda commit: at.get(commit, -1))
            return
    branch.incidents.append(
        Incident(
            id=uuid.uuid4().hex,
            opened=now,
            first=located.first,
            last_good=located.last_good,
            confirmed=located.confirmed,
            unmeasured=at[located.first] - at[located.last_good] - 1,
            alerts=[located.alert],
            state="accepted" if accepted else "open",
        )
    )


def note_of(incident: Incident, branch: str, page_url: str | None) -> IncidentNote:
    alerts = tuple(map(alert_of, incident.alerts))
    recovered = frozenset(alert.identity for alert in incident.alerts if alert.recovered)
    return IncidentNote(
        branch, alerts, incident.first, incident.last_good, incident.unmeasured, incident.pull, recovered, page_url
    )


def _repeats(located: LocatedAlert, incident: Incident, alert: StoredAlert, at: Mapping[str, int]) -> bool:
    if at[located.first] <= at.get(incident.confirmed, -1) and at.get(incident.first, -1) <= at[located.confirmed]:
        return True
    # After a force push the commits are others, but the step still starts from the old level.
    from_old_level = abs(located.alert.before - alert.before) < abs(located.alert.before - alert.after)
    return incident.state == "open" and not alert.recovered and from_old_level


def _shares_culprit(located: LocatedAlert, incident: Incident, at: Mapping[str, int]) -> bool:
    if incident.first not in at or incident.last_good not in at:
        return False
    return at[located.last_good] < at[incident.first] and at[incident.last_good] < at[located.first]


def _sharpen(incident: Incident, located: LocatedAlert, at: Mapping[str, int]) -> None:
    """Late results can narrow the span of commits that holds the cause, and a force push can replace it."""
    rewritten = incident.first not in at or incident.last_good not in at
    unmeasured = at[located.first] - at[located.last_good] - 1
    if rewritten or (_shares_culprit(located, incident, at) and unmeasured < incident.unmeasured):
        if located.first != incident.first:
            incident.pull = None
        incident.first, incident.last_good, incident.unmeasured = located.first, located.last_good, unmeasured
    if incident.confirmed not in at:
        incident.confirmed = located.confirmed
