"""Workflow runs and artifacts."""

import operator
from datetime import datetime, timedelta
from functools import partial

from bot.demo.github.actions import WorkflowRun
from bot.demo.github.calls import PAGING, Call, Fields, Refusal, Reply, Routes, found, parse_time
from bot.demo.github.payloads import actions
from bot.demo.github.stamps import now
from bot.demo.github.storage import signed_url

routes = Routes()
_RUN_FILTERS = "actor branch check_suite_id created event head_sha status"
_MOST_FILTERED_RUNS = 1000
_MOST_RERUNS = 50
_RERUN_WINDOW = timedelta(days=30)
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "": operator.eq}


class Rerun(Fields):
    enable_debug_logging: bool = False


@routes.add("GET {repo}/actions/runs", "actions", query=f"{PAGING} {_RUN_FILTERS}")
def list_runs(call: Call) -> Reply:
    chosen = [run for run in call.repo.runs if _passes_filters(call, run)]
    chosen.sort(key=lambda run: (run.created_at, run.id), reverse=True)
    filtered = any(name in call.query for name in _RUN_FILTERS.split())
    show = partial(actions.workflow_run, call.repo)
    reply = call.page(chosen[:_MOST_FILTERED_RUNS] if filtered else chosen, show, "workflow_runs")
    reply.body["total_count"] = len(chosen)
    return reply


@routes.add("GET {repo}/actions/runs/{id}", "actions")
def get_run(call: Call) -> Reply:
    return Reply(actions.workflow_run(call.repo, _run(call)))


@routes.add("POST {repo}/actions/runs/{id}/rerun", "actions")
def rerun(call: Call) -> Reply:
    call.fields(Rerun)
    run = _run(call)
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    if now() - run.created_at > _RERUN_WINDOW:
        raise Refusal(403, "Unable to retry this workflow run because it was created over a month ago")
    if run.attempt > _MOST_RERUNS:
        raise Refusal(403, f"This workflow run has been re-run {_MOST_RERUNS} times")
    call.repo.reruns.append(run.rerun(by=call.world.app.login))
    return Reply({}, 201)


@routes.add("GET {repo}/actions/runs/{id}/jobs", "actions", query=PAGING)
def list_jobs(call: Call) -> Reply:
    return call.page(list(_run(call).jobs), partial(actions.job, _run(call)), "jobs")


@routes.add("GET {repo}/actions/runs/{id}/artifacts", "actions", query=f"{PAGING} name")
def list_artifacts_of_run(call: Call) -> Reply:
    named = [artifact for artifact in _run(call).artifacts if call.admits("name", artifact.name)]
    return call.page(sorted(named, key=lambda artifact: -artifact.id), actions.artifact, "artifacts")


@routes.add("GET {repo}/actions/artifacts/{id}/zip", "actions")
def download_artifact(call: Call) -> Reply:
    artifact = found(artifact for artifact in call.repo.artifacts if artifact.id == int(call.params["id"]))
    if artifact.expired:
        raise Refusal(410, "Artifact has expired")
    return Reply(None, 302, {"Location": signed_url(artifact)})


def _run(call: Call) -> WorkflowRun:
    return found(run for run in call.repo.runs if run.id == int(call.params["id"]))


def _passes_filters(call: Call, run: WorkflowRun) -> bool:
    return (
        call.admits("head_sha", run.sha)
        and call.admits("branch", run.branch)  # a fork's branch of that name passes too
        and call.admits("event", run.event)
        and call.admits("status", run.status, run.conclusion)
        and call.admits("actor", run.actor)
        and call.admits("check_suite_id", run.suite_id)
        and _within(run.created_at, call.query.get("created", "*..*"))
    )


def _within(time: datetime, span: str) -> bool:
    """GitHub's search syntax for times: `A..B`, `>=A`, `<B` and so on. A bare date stands for its whole day."""
    if ".." in span:
        start, _, end = span.partition("..")
        return (start == "*" or _within(time, f">={start}")) and (end == "*" or _within(time, f"<={end}"))
    sign = next(sign for sign in _COMPARISONS if span.startswith(sign))
    bound = span.removeprefix(sign)
    if "T" not in bound:
        time = time.replace(hour=0, minute=0, second=0, microsecond=0)
    return bool(_COMPARISONS[sign](time, parse_time(bound)))
