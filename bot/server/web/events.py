"""Turns a webhook into a job, or into nothing. Pure, and quick: it runs before GitHub gets its answer."""

from typing import Any, TypeAlias

from bot.github import Repository, WorkflowRun
from bot.github.manifest import HEARD
from bot.server.queue import Job, repository_changed
from bot.server.store.records import pull_key

Payload: TypeAlias = dict[str, Any]
Task: TypeAlias = tuple[str, dict[str, Any]]  # a job's kind and arguments


def job_for(event: str, payload: Payload, delivery: str, app_id: int) -> Job | None:
    if event not in HEARD or "installation" not in payload:
        return None
    installation = payload["installation"]["id"]
    if task := _about_installation(event, payload, installation):
        return Job(kind=task[0], arguments=task[1], id=delivery, delivery=delivery)
    if task := _about_repository(event, payload, app_id):
        repository = Repository.model_validate({**payload["repository"], "installation": installation})
        if task[0] == "repository_changed":
            return repository_changed(repository, delivery)
        return Job(kind=task[0], repository=repository, arguments=task[1], id=delivery, delivery=delivery)
    return None


def account_of(payload: Payload) -> str:
    """The account on which the App is installed, for a webhook that has a job. Empty for an enterprise."""
    if "repository" in payload:
        return str(payload["repository"]["full_name"]).partition("/")[0]
    return str((payload["installation"].get("account") or {}).get("login", ""))


def _about_installation(event: str, payload: Payload, installation: int) -> Task | None:
    match event, payload.get("action"):
        case ("installation", "created" | "unsuspend") | ("installation_repositories", "added"):
            entries = payload.get("repositories") or payload.get("repositories_added") or []
            added = [Repository.model_validate({**each, "installation": installation}) for each in entries]
            return ("added", {"repositories": added}) if added else ("narrowed", {"installation": installation})
        case "installation", "suspend":
            return "suspended", {"installation": installation}
        case "installation", "deleted":
            return "uninstalled", {"installation": installation}
        case "installation_repositories", "removed":
            ids = [each["id"] for each in payload["repositories_removed"]]
            return "removed", {"installation": installation, "repositories": ids}
        case "repository", "deleted":
            return "removed", {"installation": installation, "repositories": [payload["repository"]["id"]]}
    return None


def _about_repository(event: str, payload: Payload, app_id: int) -> Task | None:
    match event, payload.get("action"):
        case "workflow_run", "completed":
            return "workflow_finished", {"run": WorkflowRun.model_validate(payload["workflow_run"])}
        case "push", _ if payload["ref"] == f"refs/heads/{payload['repository']['default_branch']}":
            return "pushed", {}
        case "pull_request", "closed" if payload["pull_request"].get("merged"):
            return "pushed", {"key": pull_key(int(payload["number"]))}
        case "pull_request", "opened" | "reopened" | "synchronize" | "closed":
            # A push's run may have ended before the pull request opened, or an old head's check may be running.
            return "report", {"key": pull_key(int(payload["number"]))}
        case "pull_request", "edited" if "base" in payload.get("changes", {}):
            return "report", {"key": pull_key(int(payload["number"]))}
        case "issues", "closed" | "reopened" | "deleted" if _is_our_issue(payload["issue"], app_id):
            return "issue_changed", {"issue": int(payload["issue"]["number"])}
        case "issue_comment", "created":
            return _command(payload, app_id)
        case "check_run", "requested_action" | "rerequested":
            return _press(payload, payload["check_run"], app_id)
        case "check_suite", "rerequested":
            return _press(payload, payload["check_suite"], app_id)
        case "repository", "renamed" | "transferred" | "privatized" | "publicized" | "edited":
            return "repository_changed", {}
    return None


def _command(payload: Payload, app_id: int) -> Task | None:
    comment, issue = payload["comment"], payload["issue"]
    user = comment["user"]
    if not user or user.get("type") == "Bot" or "/bench" not in comment["body"].lower():
        return None
    arguments = {"number": issue["number"], "comment": comment["id"], "user": user["login"], "body": comment["body"]}
    if issue.get("pull_request"):
        return "commented", arguments | {"written": comment.get("created_at")}
    return ("commented_on_issue", arguments) if _is_our_issue(issue, app_id) else None


def _is_our_issue(issue: Payload, app_id: int) -> bool:
    # `performed_via_github_app` is optional, so without it a bot's issue with our marker counts.
    by_a_bot = (issue.get("user") or {}).get("type") == "Bot"
    via = (issue.get("performed_via_github_app") or {}).get("id", app_id)
    return by_a_bot and via == app_id and (issue.get("body") or "").startswith("<!-- benchwarden")


def _press(payload: Payload, check: Payload, app_id: int) -> Task | None:
    if (check.get("app") or {}).get("id") != app_id or payload["sender"].get("type") == "Bot":
        return None
    return "pressed", {
        "commit": check["head_sha"],
        "owner": check.get("external_id"),
        "button": (payload.get("requested_action") or {}).get("identifier", "rerun"),
        "user": payload["sender"]["login"],
    }
