"""Workflows, runs, artifacts and checks."""

from datetime import timedelta

from bot.demo.github.actions import Artifact, Check, Workflow, WorkflowRun
from bot.demo.github.git import BareRepository
from bot.demo.github.payloads import Json, identity, links
from bot.demo.github.payloads.accounts import api_url, app, html_url, minimal_repository, user
from bot.demo.github.payloads.code import simple_commit
from bot.demo.github.payloads.issues import related_pulls
from bot.demo.github.repository import Repository
from bot.demo.github.site import iso

_RETENTION = timedelta(days=90)


def workflow(repo: BareRepository, definition: Workflow) -> Json:
    url = f"{api_url(repo)}/actions/workflows/{definition.id}"
    return {
        **identity("W", definition.id),
        **links(url, "badge html"),
        "name": definition.name,
        "path": f".github/workflows/{definition.file}",
        "state": "active",
        "url": url,
        "created_at": iso(repo.created_at),
        "updated_at": iso(repo.created_at),
    }


def workflow_run(repo: Repository, run: WorkflowRun) -> Json:
    url = f"{api_url(repo)}/actions/runs/{run.id}"
    definition = workflow(repo, run.workflow)
    return {
        **identity("WFR", run.id),
        **links(url, "artifacts cancel check_suite jobs logs rerun"),
        "url": url,
        "html_url": f"{html_url(repo)}/actions/runs/{run.id}",
        "name": definition["name"],
        "path": definition["path"],
        "workflow_id": definition["id"],
        "workflow_url": definition["url"],
        "display_title": repo.commits[run.sha].message.partition("\n")[0],
        "event": run.event,
        "status": run.status,
        "conclusion": run.conclusion,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "previous_attempt_url": f"{url}/attempts/{run.attempt - 1}" if run.attempt > 1 else None,
        "check_suite_id": run.suite_id,
        "check_suite_node_id": f"CS_{run.suite_id}",
        "head_branch": run.branch,
        "head_sha": run.sha,
        "head_commit": simple_commit(repo, run.sha),
        "repository": minimal_repository(repo),
        "head_repository": minimal_repository(run.head_repo),
        "pull_requests": related_pulls(repo, run.sha, run.branch) if run.head_repo is repo else [],
        "actor": user(repo.site, run.actor),
        "triggering_actor": user(repo.site, run.actor),
        "created_at": iso(run.created_at),
        "run_started_at": iso(run.created_at),
        "updated_at": iso(run.updated_at),
    }


def job(run: WorkflowRun, name: str) -> Json:
    number = 100 * run.id + list(run.jobs).index(name)
    url = f"{api_url(run.repo)}/actions/jobs/{number}"
    return {
        **identity("CR", number),
        **links(url, "check_run html run"),
        **dict.fromkeys(["conclusion", "completed_at", "runner_id", "runner_group_id", "runner_group_name"]),
        **dict.fromkeys(["created_at", "started_at"], iso(run.created_at)),
        "url": url,
        "name": name,
        "status": "in_progress",
        "labels": [],
        "runner_name": run.jobs[name],
        "run_id": run.id,
        "workflow_name": run.workflow.name,
        "head_branch": run.branch,
        "head_sha": run.sha,
    }


def artifact(uploaded: Artifact) -> Json:
    run = uploaded.run
    url = f"{api_url(run.repo)}/actions/artifacts/{uploaded.id}"
    return {
        **identity("AR", uploaded.id),
        "name": uploaded.name,
        "size_in_bytes": uploaded.size,
        "digest": uploaded.digest,
        "expired": uploaded.expired,
        "url": url,
        "archive_download_url": f"{url}/zip",
        "created_at": iso(uploaded.created_at),
        "updated_at": iso(uploaded.created_at),
        "expires_at": iso(uploaded.created_at + _RETENTION),
        "workflow_run": {
            "id": run.id,
            "repository_id": run.repo.id,
            "head_repository_id": run.head_repo.id,
            "head_branch": run.branch,
            "head_sha": run.sha,
        },
    }


def check_run(repo: Repository, check: Check) -> Json:
    url = f"{api_url(repo)}/check-runs/{check.id}"
    return {
        **identity("CR", check.id),
        "name": check.name,
        "head_sha": check.sha,
        "external_id": check.external_id,
        "status": check.status,
        "conclusion": check.conclusion,
        "url": url,
        "html_url": f"{html_url(repo)}/runs/{check.id}",
        "details_url": check.details_url or repo.site.web_url,
        "started_at": iso(check.started_at),
        "completed_at": iso(check.completed_at),
        "output": {
            "title": check.title,
            "summary": check.summary,
            "text": None,
            "annotations_count": len(check.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "app": app(repo.site, check.app_id),
        "check_suite": {"id": repo.check_suites[check.sha]},
        "pull_requests": related_pulls(repo, check.sha),
    }
