"""Workflow runs, artifacts, and the blob storage that downloads are redirected to."""

import base64
import hmac
import re
import secrets
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import quote

from bot.demo.github.actions import Artifact, WorkflowRun
from bot.demo.github.calls import PAGING, Call, Fields, Refusal, Reply, Routes, found, parse_time
from bot.demo.github.payloads import actions
from bot.demo.github.site import iso, now

routes = Routes()
_RUN_FILTERS = "branch created event head_sha status"
_MOST_FILTERED_RUNS = 1000
_MOST_RERUNS = 50
_RERUN_WINDOW = timedelta(days=30)

LINK_LIFETIME = timedelta(minutes=1)
_KEY = secrets.token_bytes(32)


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
    call.fields(Fields)
    run = _run(call)
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    if now() - run.created_at > _RERUN_WINDOW:
        raise Refusal(403, "Unable to retry this workflow run because it was created over a month ago")
    if run.attempt > _MOST_RERUNS:
        raise Refusal(403, f"This workflow run has been re-run {_MOST_RERUNS} times")
    call.repo.reruns.append(run.rerun())
    return Reply({}, 201)


@routes.add("GET {repo}/actions/runs/{id}/jobs", "actions", query=PAGING)
def list_jobs(call: Call) -> Reply:
    return call.page(list(_run(call).jobs), partial(actions.job, _run(call)), "jobs")


@routes.add("GET {repo}/actions/runs/{id}/artifacts", "actions", query=PAGING)
def list_artifacts_of_run(call: Call) -> Reply:
    return call.page(sorted(_run(call).artifacts, key=lambda artifact: -artifact.id), actions.artifact, "artifacts")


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
        and ("created" not in call.query or _is_before(run.created_at, call.query["created"]))
    )


def _is_before(time: datetime, bound: str) -> bool:
    """Of GitHub's search syntax for times, only `<TIME` and `<=TIME`. Anything else is refused."""
    if not re.fullmatch(r"<=?[\d-]+T.+", bound):
        raise Refusal(422, f"The stand-in can't filter by the time {bound!r}")
    limit = parse_time(bound.lstrip("<="))
    return time <= limit if bound.startswith("<=") else time < limit


def signed_url(artifact: Artifact) -> str:
    repo = artifact.run.repo
    path = f"/storage/{repo.id}/{artifact.id}"
    return f"{repo.site.storage_url}{path}?{_signed_query(path, str(iso(now() + LINK_LIFETIME)))}"


def serve_storage(call: Call) -> Reply:
    if "Authorization" in call.headers:
        raise Refusal(401, "Storage takes no Authorization header")
    expiry = call.query.get("se", "")
    # Compared as sent, so that a client which turns %3A back into a colon is refused.
    if call.url.raw_query_string != _signed_query(call.url.path, expiry):
        raise Refusal(403, "The signature does not match")
    if parse_time(expiry) < now():
        raise Refusal(403, "The signature has expired")
    stored = call.target.artifacts if call.target else []
    artifact = found(artifact for artifact in stored if call.url.name == str(artifact.id))
    kind = "application/zip" if artifact.archive else "application/octet-stream"
    name = quote(f"{artifact.name}.zip" if artifact.archive else artifact.name)
    return Reply(artifact.data, headers={"Content-Type": kind, "Content-Disposition": f'attachment; filename="{name}"'})


def _signed_query(path: str, expiry: str) -> str:
    signature = base64.b64encode(hmac.digest(_KEY, f"{path} {expiry}".encode(), "sha256"))
    return f"se={quote(expiry, safe='')}&sig={quote(signature, safe='')}"
