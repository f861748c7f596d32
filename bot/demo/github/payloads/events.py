"""The bodies of webhooks. Each is a snapshot: build it now and deliver it later to simulate a late delivery."""

from bot.demo.github.actions import WorkflowRun
from bot.demo.github.git import BareRepository, installation_of
from bot.demo.github.issues import Comment
from bot.demo.github.payloads import Json, accounts, actions, identity, issues
from bot.demo.github.repository import Repository
from bot.demo.github.site import Installation, Site


def in_repository(repo: BareRepository, sender: str, **fields: object) -> Json:
    return {
        **fields,
        "repository": accounts.repository(repo),
        "installation": identity("IN", installation_of(repo).id),
        "sender": accounts.user(repo.site, sender),
    }


def in_installation(site: Site, installation: Installation, **fields: object) -> Json:
    return {
        **fields,
        "installation": accounts.installation(site, installation),
        "sender": accounts.user(site, "maintainer"),
    }


def workflow_run(repo: Repository, run: WorkflowRun) -> Json:
    action = run.status if run.status in ("in_progress", "completed") else "requested"
    shown, workflow = actions.workflow_run(repo, run), actions.workflow(repo, run.workflow)
    return in_repository(repo, run.actor, action=action, workflow=workflow, workflow_run=shown)


def issue_comment(comment: Comment) -> Json:
    """`created`, or `edited` if the comment has been."""
    fields: Json = {"action": "created", "issue": issues.issue(comment.issue), "comment": issues.comment(comment)}
    if comment.earlier_bodies:
        fields |= {"action": "edited", "changes": {"body": {"from": comment.earlier_bodies[-1]}}}
    return in_repository(comment.issue.repo, comment.author, **fields)
