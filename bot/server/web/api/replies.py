"""Stored data to the API's JSON. Pure; these functions run in a child process.

`path` is always the request's own, from which the next page's address is made.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from bot.analysis import Alert, Row
from bot.model.incident import Incident, StoredAlert
from bot.model.survey import describe
from bot.model.timeline import Track
from bot.report.context import assess
from bot.report.html.frame import benchmark_id, with_query
from bot.report.markdown import incident as texts
from bot.report.stored import Encoded
from bot.report.words import wording
from bot.server.store.records import StoredRepo
from bot.server.store.reports import StoredReport
from bot.server.store.summary import BranchSummary
from bot.server.web.api import schema
from bot.server.web.api.schema import AlertsQuery, HistoryQuery, RowsQuery
from bot.server.web.dashboard.branch import BranchView, Standing
from bot.server.web.dashboard.queries import BenchmarksQuery, IncidentsQuery, Paging, SearchQuery, Slice
from bot.server.web.dashboard.runs import points_of

T = TypeVar("T")
_ALERTS = 20  # in an incident that is one of a list


def _envelope(path: str, query: Paging, listed: Slice[T], reply: Callable[[T], BaseModel]) -> dict[str, Any]:
    following = query.model_dump(exclude_defaults=True) | {"page": query.page + 1}
    return {
        "page": listed.page,
        "per_page": listed.per_page,
        "total": listed.total,
        "next": with_query(path, **following) if listed.has_more else None,
        "items": list(map(reply, listed.items)),
    }


def _page(path: str, query: Paging, items: Sequence[T], reply: Callable[[T], BaseModel]) -> str:
    return _text(schema.Page[Any](**_envelope(path, query, Slice.of(items, query), reply)))


def _text(reply: BaseModel) -> str:
    return reply.model_dump_json() + "\n"


def _named(item: Track | StoredAlert | Row) -> dict[str, Any]:
    names = {"suite": item.suite, "name": item.name, "metric": item.metric, "unit": item.unit, "better": item.better}
    return {"id": benchmark_id(wording.identity(item)), **names}


def repositories(path: str, query: SearchQuery, found: Sequence[tuple[StoredRepo, Sequence[BranchSummary]]]) -> str:
    matching = [each for each in found if query.finds(each[0].full_name)]
    return _page(path, query, matching, lambda each: _repository(*each))


def repository(repo: StoredRepo, summaries: Sequence[BranchSummary]) -> str:
    return _text(_repository(repo, summaries))


def _repository(repo: StoredRepo, summaries: Sequence[BranchSummary]) -> schema.Repository:
    branches = [
        schema.Branch(
            name=each.name or repo.default_branch,
            default=each.is_default,
            open_incidents=each.incidents,
            benchmarks=each.benchmarks,
            latest_commit=each.latest,
            latest_run=each.date,
            results_missing=each.troubled or bool(each.stopped),
            stopped_workflows=each.stopped,
            typical_floor=each.floor,
        )
        for each in summaries
    ]
    return schema.Repository(full_name=repo.full_name, private=repo.private, branches=branches)


def benchmarks(path: str, query: BenchmarksQuery, view: BranchView) -> str:
    def reply(each: Standing) -> schema.Benchmark:
        track = each.track
        return schema.Benchmark(
            **_named(track),
            **{field: getattr(track, field) for field in ("gates", "runs", "latest", "noise", "floor", "min", "max")},
            status=each.status,
            paired=track.paired,
            latest_commit=each.commit,
            latest_run=view.date(each.commit),
            error=track.error,
        )

    return _page(path, query, view.benchmarks(query), reply)


def history_plan(query: HistoryQuery, view: BranchView) -> str:
    """From the recent timelines: how many runs there are, and which benchmarks have those of the page."""
    found = [each.track for each in view.standings]
    if wanted := query.benchmark:
        found = [each for each in found if each.name == wanted] or [view.benchmark(wanted).track]
    found = [each for each in found if query.suite in (None, each.suite) and query.metric in (None, each.metric)]
    start, total, parts = (query.page - 1) * query.per_page, 0, []
    for track in sorted(found, key=lambda each: each.identity):
        if total + track.runs > start and total < start + query.per_page:
            parts.append((track.identity, max(start - total, 0), start + query.per_page - total))
        total += track.runs
    return json.dumps({"total": total, "parts": parts})


def history(path: str, query: HistoryQuery, plan: dict[str, Any], view: BranchView) -> str:
    by_identity = {each.track.identity: each for each in view.standings}
    runs = []
    for identity, first, end in plan["parts"]:
        if standing := by_identity.get(tuple(identity)):  # unless a push has come in between
            named = _named(standing.track)
            runs += [
                schema.Run(
                    **named,
                    commit=point.commit,
                    date=point.date,
                    cpu=point.cpu,
                    value=point.measured,
                    chained=point.value if standing.track.paired else None,
                    change=_change(point.change),
                    follows_gap=point.follows_gap,
                )
                for point in points_of(view, standing)[first:end]
            ]
    listed = Slice(runs, query.page, query.per_page, plan["total"])
    return _text(schema.Page[Any](**_envelope(path, query, listed, lambda each: each)))


def _change(alert: Alert | StoredAlert | None) -> schema.Range | None:
    return schema.Range.model_validate(alert.change) if alert and alert.change else None


def incidents(path: str, query: IncidentsQuery, view: BranchView) -> str:
    return _page(path, query, [each for each in view.incidents if query.state in (None, each.shown_state)], _incident)


def alerts(path: str, query: AlertsQuery, wanted: str, view: BranchView) -> str:
    return _page(path, query, texts.ranked(view.incident(wanted)), _alert)


def _incident(incident: Incident) -> schema.Incident:
    alerts = texts.ranked(incident)
    return schema.Incident(
        **dict(schema.Step.model_validate(incident)),
        id=incident.id,
        state=incident.shown_state,
        kind=incident.kind,
        headline=texts.headline(incident),
        opened=incident.opened,
        issue=incident.issue,
        last=incident.crept_until,
        further=list(map(schema.Step.model_validate, incident.further)),
        alert_count=len(alerts),
        alerts=list(map(_alert, alerts[:_ALERTS])),
    )


def _alert(alert: StoredAlert) -> schema.Alert:
    levels = {"before": alert.before, "after": alert.after, "change": _change(alert)}
    return schema.Alert(**_named(alert), **levels, kind=alert.kind, recovered=alert.recovered)


def pulls(path: str, query: Paging, reports: Sequence[StoredReport], total: int) -> str:
    return _text(schema.Page[Any](**_envelope(path, query, Slice(reports, query.page, query.per_page, total), _pull)))


def _pull(report: StoredReport) -> schema.Pull:
    return schema.Pull.model_validate(dict(report) | {"newer_head": report.newer})


def comparison(path: str, query: RowsQuery, encoded: Encoded, report: StoredReport | None) -> str:
    stored = encoded.decode()
    judged, context = stored.comparison, stored.context
    accepted, unused = context.accepted, judged.not_benchmarked
    rows = [
        row
        for row in wording.worst_first(judged.rows, context)
        if query.verdict in (None, row.verdict) and query.finds(" ".join(wording.identity(row)))
    ]

    def reply(row: Row) -> schema.Row:
        return schema.Row.model_validate(row.to_dict() | _named(row) | {"accepted": wording.identity(row) in accepted})

    whole = schema.Comparison(
        **_envelope(path, query, Slice.of(rows, query), reply),
        state=stored.state,
        doubts=[doubt.reason for doubt in assess(judged, context).doubts],
        headline=stored.headline,
        verdict=judged.verdict,
        design=judged.design,
        head=context.head,
        bases=[each.sha for each in context.baselines],
        problems=list(context.problems),
        warnings=list(judged.warnings),
        not_benchmarked=None if unused is None else [schema.Function(**describe(each)) for each in unused],
        time=stored.time,
        pull=_pull(report) if report else None,
    )
    return _text(whole)
