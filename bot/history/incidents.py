"""Groups alerts into incidents. The analysis finds the same alerts again at every commit, so most are known."""

import hashlib
import uuid
from collections.abc import Collection, Sequence
from datetime import datetime

from bot.history.alerts import Tracking, placed
from bot.history.series import Series
from bot.model import Identity
from bot.model.incident import Incident, Places, Step, StoredAlert

ID_START = 16  # characters


def id_start(branch: str, first: str) -> str:
    """An incident's id begins with its cause, so that its issue can be found after Redis has lost the incident."""
    return hashlib.sha256(f"{branch} {first}".encode()).hexdigest()[:ID_START]


def settled(incidents: Sequence[Incident], at: Places) -> dict[Identity, int]:
    """For each benchmark, the place up to which its rises are dealt with: accepted, or a drift that was undone."""
    found: dict[Identity, int] = {}
    for incident in incidents:
        for alert in incident.alerts:
            is_over = alert.kind == "drift" if alert.recovered else incident.state == "accepted"
            if is_over and (last := incident.span(alert)[1]) in at:
                found[alert.identity] = max(at[last], found.get(alert.identity, 0))
    return found


def rename(incidents: Sequence[Incident], tracking: Tracking) -> None:
    """Give the stored alerts the names that `tracking` uses. The functions below rely on that."""
    for incident in incidents:
        for alert in incident.alerts:
            _, alert.name, alert.metric = tracking.names.get(alert.identity, alert.identity)


def new_steps(incidents: Sequence[Incident], tracking: Tracking, at: Places) -> dict[int, Incident]:
    """The steps that no incident has yet, by their index in `tracking.found`."""
    known = _by_benchmark(incidents)
    return {
        index: found
        for index, found in enumerate(tracking.found)
        if found.kind == "step"
        and not found.has_recovered
        and not any(_repeats(found, *pair, at) for pair in known.get(found.alerts[0].identity, ()))
    }


def updated(
    incidents: Sequence[Incident],
    tracking: Tracking,
    at: Places,
    streak: int,
    now: datetime,
    accepted: Collection[int] = (),
    branch: str = "",
) -> list[Incident]:
    """With the alerts of `tracking`. `accepted` has the indexes of those that were accepted on a pull request.

    `branch` is empty for the default one, which may be renamed.
    """
    incidents = [each for each in incidents if _is_open(each) or _is_on_line(each, at)]
    for incident in filter(_is_open, incidents):
        incident.retired += [alert for alert in incident.alerts if not _series_of(alert, tracking)]
        incident.alerts = [alert for alert in incident.alerts if _series_of(alert, tracking)]

    known = _by_benchmark(incidents)
    for index, found in enumerate(tracking.found):
        (alert,) = found.alerts
        earlier = known.setdefault(alert.identity, [])
        standing = next((pair for pair in earlier if _is_open(pair[0]) and not pair[1].recovered), None)
        if same := next((pair for pair in earlier if _repeats(found, *pair, at)), None):
            _narrow_cause(*same, found, at)
        elif alert.recovered:
            continue
        elif standing and index not in accepted:
            _extend(*standing, found, tracking.followed[alert.identity], at)
        elif joined := _join(incidents, found, at, accepted=index in accepted):
            earlier.append((joined, alert))
        else:
            fields = {"id": id_start(branch, found.first) + uuid.uuid4().hex[ID_START:], "opened": now}
            fields |= {"state": "accepted"} if index in accepted else {"to_announce": True}
            incidents.append(found.model_copy(update=fields | {"alerts": [alert]}))
            earlier.append((incidents[-1], alert))

    for incident in incidents:
        for alert in incident.alerts:
            if series := _series_of(alert, tracking):
                _update_levels(incident, alert, series, at, streak)
        if _is_open(incident):
            _turn_into_drift(incident, tracking, at)
            note_end(incident, at)
    return incidents


def note_end(incident: Incident, at: Places) -> None:
    ends = (incident.span(alert)[1] for alert in incident.alerts)
    incident.until = max([incident.confirmed, *ends], key=lambda commit: at.get(commit, -1))


def _update_levels(incident: Incident, alert: StoredAlert, series: Series, at: Places, streak: int) -> None:
    """Update the alert's levels to match the chart, and check how far the benchmark has recovered."""
    first, last = incident.span(alert)
    last = last if last in at else incident.last_good  # a force push has removed it
    before = series.level_before(placed(alert, series, first, last))
    if before != alert.before and alert.before > 0:
        ratio = before / alert.before
        alert.before, alert.after = before, alert.after * ratio
        alert.after_now = alert.after_now and alert.after_now * ratio
    if _is_open(incident) and not alert.recovered:
        whole = placed(alert, series, first, last)
        alert.recovered = series.has_recovered(whole, streak)
        if not alert.recovered and (left := series.partly_back(whole, placed(alert.current, series), streak)):
            alert.after_now, alert.change_now = left.after, left.change


def _series_of(alert: StoredAlert, tracking: Tracking) -> Series | None:
    series = tracking.followed.get(alert.identity)
    return series if series and series.subject.unit == alert.unit else None


def _is_open(incident: Incident) -> bool:
    return incident.state == "open"


def _is_on_line(incident: Incident, at: Places) -> bool:
    return any(commit in at for commit in (incident.confirmed, *(alert.last for alert in incident.alerts)))


def _by_benchmark(incidents: Sequence[Incident]) -> dict[Identity, list[tuple[Incident, StoredAlert]]]:
    found: dict[Identity, list[tuple[Incident, StoredAlert]]] = {}
    for incident in incidents:
        for alert in incident.alerts:
            found.setdefault(alert.identity, []).append((incident, alert))
    return found


def _repeats(found: Incident, incident: Incident, alert: StoredAlert, at: Places) -> bool:
    """Whether it is a step that the incident has already."""
    if found.kind == "drift":
        return False
    if any(at[found.first] <= at.get(each, -1) <= at[found.confirmed] for each in alert.steps):
        return True
    if at[found.first] <= at.get(incident.confirmed, -1) and at.get(incident.first, -1) <= at[found.confirmed]:
        return True
    # After a force push the commits have new hashes, but the step still starts from the old level.
    before = found.alerts[0].before
    from_old_level = abs(before - alert.before) < abs(before - alert.after)
    was_rewritten = incident.confirmed not in at and (incident.last_good in at or not found.paired)
    return _is_open(incident) and not alert.recovered and was_rewritten and (from_old_level or found.paired)


def _narrow_cause(incident: Incident, alert: StoredAlert, found: Incident, at: Places) -> None:
    """Late results can narrow the span of commits that holds the cause, and a force push can replace it."""
    if not _is_open(incident) or incident.kind == "drift" or found.confirmed in list(alert.steps)[1:]:
        return
    rewritten = incident.first not in at or incident.last_good not in at
    if rewritten or (_shares_cause(found, incident, at) and found.unmeasured < incident.unmeasured):
        if found.first != incident.first:
            incident.pull = None
        incident.first, incident.last_good, incident.unmeasured = found.first, found.last_good, found.unmeasured
    if incident.confirmed not in at:
        incident.confirmed = found.confirmed


def _join(incidents: Sequence[Incident], found: Incident, at: Places, *, accepted: bool) -> Incident | None:
    """Add the alert to the incident of its cause, if there is one. Those accepted on a pull request stay apart."""
    for incident in incidents:
        waived = incident.state == "accepted" and incident.issue is None
        joinable = _is_open(incident) if found.kind == "drift" else incident.state != "recovered"
        if joinable and waived == accepted and incident.kind == found.kind and _shares_cause(found, incident, at):
            incident.alerts += found.alerts
            if found.kind == "step":
                incident.confirmed = max(incident.confirmed, found.confirmed, key=lambda commit: at.get(commit, -1))
            return incident
    return None


def _shares_cause(found: Incident, step: Step, at: Places) -> bool:
    """Two steps share a cause if their spans of commits overlap, and two drifts if they overlap in time."""
    if isinstance(step, Incident) and step.kind == found.kind == "drift":
        return any(at[found.first] <= at.get(alert.last or "", -1) for alert in step.alerts)
    if step.first not in at or step.last_good not in at:
        return False
    return at[found.last_good] < at[step.first] and at[step.last_good] < at[found.first]


def _size(alert: StoredAlert, series: Series) -> float:
    return series.rise_of(placed(alert, series)).size


def _extend(incident: Incident, alert: StoredAlert, found: Incident, series: Series, at: Places) -> None:
    """The benchmark has an open issue, and has risen further."""
    (later,), is_step = found.alerts, found.kind == "step"
    (first, last), end = incident.span(alert), found.span(later)[1]
    steps = dict(alert.steps) or ({last: _size(alert, series)} if alert.kind == "step" else {})
    if is_step:
        steps[found.confirmed] = _size(later, series)
        if not any(_shares_cause(found, each, at) for each in incident.further):
            incident.further.append(Step.model_validate(dict(found)))
    elif any(at.get(each, -1) > at[end] for each in steps):
        return  # the figures reach further than this drift does
    alert.steps = steps
    if is_step and at[end] < at.get(last, -1):  # its results came late
        if not found.paired:
            return  # the plain figures include this step already
        end = last
    whole = series.whole_rise(placed(alert, series, first, last), placed(later, series, found.first, end))
    alert.before, alert.after, alert.change = whole.before, whole.after, whole.change
    alert.after_now = alert.change_now = None
    alert.kind = alert.kind if is_step else "drift"
    alert.first, alert.last = min(first, found.first, key=lambda commit: at.get(commit, -1)), end


def _turn_into_drift(incident: Incident, tracking: Tracking, at: Places) -> None:
    """A drift's start can look like a step. Once that step is under half of the rise, stop blaming its commit."""
    standing = {alert.identity: alert for alert in incident.alerts if not alert.recovered}
    drifts = [each for each in tracking.found if each.kind == "drift" and each.alerts[0].identity in standing]
    if not drifts:
        return
    if incident.kind == "step":
        for identity, alert in standing.items():
            series = tracking.followed[identity]
            if alert.kind == "step" or next(iter(alert.steps.values())) >= _size(alert, series) / 2:
                return
        incident.kind, incident.pull, incident.to_comment = "drift", None, False
        incident.confirmed = max((incident.confirmed, drifts[0].confirmed), key=lambda commit: at.get(commit, -1))
        incident.further = [each for each in incident.further if at.get(each.first, -1) > at[incident.confirmed]]
    earliest = min(drifts, key=lambda each: at[each.first])
    if at[earliest.first] < at.get(incident.first, -1):
        incident.first, incident.last_good = earliest.first, earliest.last_good
