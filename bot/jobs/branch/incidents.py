"""Groups alerts into incidents. The analysis finds the same alerts again at every commit, so most are known. Pure."""

import hashlib
import uuid
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from typing import TypeAlias

from bot.jobs.branch.alerts import Followed, LocatedAlert, Tracking
from bot.store.records import Branch, Identity, Incident, Step, StoredAlert

Places: TypeAlias = Mapping[str, int]
ID_START = 16  # characters


def id_start(branch: Branch, first: str) -> str:
    """An incident's id begins with its cause, so that its issue can be found after Redis has lost the incident."""
    return hashlib.sha256(f"{'' if branch.is_default else branch.name} {first}".encode()).hexdigest()[:ID_START]


def positions(branch: Branch) -> dict[str, int]:
    return {commit: index for index, commit in enumerate(branch.line)}


def settled(branch: Branch) -> dict[Identity, int]:
    """For each benchmark, the place up to which its rises are dealt with: accepted, or a drift that was undone."""
    at = positions(branch)
    found: dict[Identity, int] = {}
    for incident in branch.incidents:
        for alert in incident.alerts:
            is_over = alert.kind == "drift" if alert.recovered else incident.state == "accepted"
            if is_over and (last := _span(incident, alert)[1]) in at:
                found[alert.identity] = max(at[last], found.get(alert.identity, 0))
    return found


def rename(branch: Branch, tracking: Tracking) -> None:
    """Give the stored alerts the names that `tracking` uses. The functions below rely on that."""
    for incident in branch.incidents:
        for alert in incident.alerts:
            _, alert.name, alert.metric = tracking.names.get(alert.identity, alert.identity)


def new_steps(branch: Branch, tracking: Tracking) -> dict[int, LocatedAlert]:
    """The steps that no incident has yet, by their index in `tracking.located`."""
    at, known = positions(branch), _by_benchmark(branch)
    return {
        index: located
        for index, located in enumerate(tracking.located)
        if located.alert.kind == "step"
        and not located.alert.recovered
        and not any(_repeats(located, *pair, at) for pair in known.get(located.alert.identity, ()))
    }


def updated(branch: Branch, tracking: Tracking, accepted: Collection[int], streak: int, now: datetime) -> Branch:
    """With the alerts of `tracking`. `accepted` has the indexes of those that were accepted on a pull request."""
    at = positions(branch)
    branch.incidents = [each for each in branch.incidents if each.state == "open" or _is_on_line(each, at)]
    for incident in filter(_is_open, branch.incidents):
        incident.alerts = [alert for alert in incident.alerts if _is_followed(alert, tracking)]

    followed, known = tracking.followed, _by_benchmark(branch)
    for index, located in enumerate(tracking.located):
        identity = located.alert.identity
        earlier = known.setdefault(identity, [])
        standing = next((pair for pair in earlier if _is_open(pair[0]) and not pair[1].recovered), None)
        if same := next((pair for pair in earlier if _repeats(located, *pair, at)), None):
            _sharpen(*same, located, at)
        elif located.alert.recovered:
            continue
        elif standing and index not in accepted:
            _extend(*standing, located, followed[identity], at)
        else:
            earlier.append((_record(branch, located, now, at, accepted=index in accepted), located.alert))

    for incident in filter(_is_open, branch.incidents):
        for alert in incident.alerts:
            first, last = _span(incident, alert)
            last = last if last in at else incident.last_good  # it was force-pushed away
            alert.recovered |= followed[alert.identity].has_recovered(alert, first, last, streak)
        _reconsider(incident, tracking, at)
    return branch


def _is_followed(alert: StoredAlert, tracking: Tracking) -> bool:
    return alert.identity in tracking.followed and tracking.followed[alert.identity].levels.subject.unit == alert.unit


def _is_open(incident: Incident) -> bool:
    return incident.state == "open"


def _is_on_line(incident: Incident, at: Places) -> bool:
    return any(commit in at for commit in (incident.confirmed, *(alert.last for alert in incident.alerts)))


def _span(incident: Incident, alert: StoredAlert) -> tuple[str, str]:
    return alert.first or incident.first, alert.last or incident.confirmed


def _by_benchmark(branch: Branch) -> dict[Identity, list[tuple[Incident, StoredAlert]]]:
    found: dict[Identity, list[tuple[Incident, StoredAlert]]] = {}
    for incident in branch.incidents:
        for alert in incident.alerts:
            found.setdefault(alert.identity, []).append((incident, alert))
    return found


def _repeats(located: LocatedAlert, incident: Incident, alert: StoredAlert, at: Places) -> bool:
    """Whether it is a step that the incident has already."""
    if located.alert.kind == "drift":
        return False
    if any(at[located.first] <= at.get(each, -1) <= at[located.confirmed] for each in alert.steps):
        return True
    if at[located.first] <= at.get(incident.confirmed, -1) and at.get(incident.first, -1) <= at[located.confirmed]:
        return True
    # After a force push the commits are others, but the step still starts from the old level.
    from_old_level = abs(located.alert.before - alert.before) < abs(located.alert.before - alert.after)
    was_rewritten = incident.confirmed not in at and (incident.last_good in at or not located.paired)
    return _is_open(incident) and not alert.recovered and was_rewritten and (from_old_level or located.paired)


def _sharpen(incident: Incident, alert: StoredAlert, located: LocatedAlert, at: Places) -> None:
    """Late results can narrow the span of commits that holds the cause, and a force push can replace it."""
    if not _is_open(incident) or incident.kind == "drift" or located.confirmed in list(alert.steps)[1:]:
        return
    step = _step(located, at)
    rewritten = incident.first not in at or incident.last_good not in at
    if rewritten or (_shares_cause(located, incident, at) and step.unmeasured < incident.unmeasured):
        if step.first != incident.first:
            incident.pull = None
        incident.first, incident.last_good, incident.unmeasured = step.first, step.last_good, step.unmeasured
    if incident.confirmed not in at:
        incident.confirmed = step.confirmed


def _record(branch: Branch, located: LocatedAlert, now: datetime, at: Places, *, accepted: bool) -> Incident:
    """Add the alert to the incident of its cause. One that was accepted on its pull request gets no issue."""
    alert, step = located.alert, _step(located, at)
    if alert.kind == "drift":
        alert.first, alert.last = located.first, located.last
    for incident in branch.incidents:
        waived = incident.state == "accepted" and incident.issue is None
        joinable = _is_open(incident) if alert.kind == "drift" else incident.state != "recovered"
        if joinable and waived == accepted and incident.kind == alert.kind and _shares_cause(located, incident, at):
            incident.alerts.append(alert)
            if alert.kind == "step":
                incident.confirmed = max(incident.confirmed, step.confirmed, key=lambda commit: at.get(commit, -1))
            return incident
    incident = Incident(
        **dict(step),
        id=id_start(branch, step.first) + uuid.uuid4().hex[ID_START:],
        opened=now,
        kind=alert.kind,
        alerts=[alert],
        state="accepted" if accepted else "open",
        to_announce=not accepted,
    )
    branch.incidents.append(incident)
    return incident


def _shares_cause(located: LocatedAlert, step: Step, at: Places) -> bool:
    """Steps do if their spans of commits overlap, and drifts if they were under way at the same time."""
    if isinstance(step, Incident) and step.kind == located.alert.kind == "drift":
        return any(at[located.first] <= at.get(alert.last or "", -1) for alert in step.alerts)
    if step.first not in at or step.last_good not in at:
        return False
    return at[located.last_good] < at[step.first] and at[step.last_good] < at[located.first]


def _extend(incident: Incident, alert: StoredAlert, located: LocatedAlert, followed: Followed, at: Places) -> None:
    """The benchmark has an open issue, and has risen further."""
    first, last = _span(incident, alert)
    is_step = located.alert.kind == "step"
    steps = dict(alert.steps) or ({last: followed.size(alert)} if alert.kind == "step" else {})
    if is_step:
        steps[located.confirmed] = followed.size(located.alert)
        if not any(_shares_cause(located, each, at) for each in incident.further):
            incident.further.append(_step(located, at))
    elif any(at.get(each, -1) > at[located.last] for each in steps):
        return  # the figures reach further than this drift does
    alert.steps = steps
    if is_step and at[located.last] < at.get(last, -1):  # its results came late
        if not located.paired:
            return  # so the figures hold this step already
        located = replace(located, last=last)
    whole = followed.whole_rise(alert, first, last, located)
    alert.before, alert.after, alert.change, alert.difference = (
        whole.before,
        whole.after,
        whole.change,
        whole.difference,
    )
    alert.kind = alert.kind if is_step else "drift"
    alert.first = min(first, located.first, key=lambda commit: at.get(commit, -1))
    alert.last = located.last


def _reconsider(incident: Incident, tracking: Tracking, at: Places) -> None:
    """The start of a drift can pass for a step. Once that step is the lesser part, no commit is blamed any more."""
    standing = {alert.identity: alert for alert in incident.alerts if not alert.recovered}
    drifts = [each for each in tracking.located if each.alert.kind == "drift" and each.alert.identity in standing]
    if not drifts:
        return
    if incident.kind == "step":
        for identity, alert in standing.items():
            if alert.kind == "step" or next(iter(alert.steps.values())) >= tracking.followed[identity].size(alert) / 2:
                return
        incident.kind, incident.pull, incident.to_comment = "drift", None, False
        incident.confirmed = max((incident.confirmed, drifts[0].confirmed), key=lambda commit: at.get(commit, -1))
        incident.further = [each for each in incident.further if at.get(each.first, -1) > at[incident.confirmed]]
    earliest = min(drifts, key=lambda each: at[each.first])
    if at[earliest.first] < at.get(incident.first, -1):
        incident.first, incident.last_good = earliest.first, earliest.last_good


def _step(located: LocatedAlert, at: Places) -> Step:
    return Step(
        first=located.first,
        last_good=located.last_good,
        confirmed=located.confirmed,
        unmeasured=max(at[located.first] - at[located.last_good] - 1, 0),
        to_comment=located.alert.kind == "step",
    )
