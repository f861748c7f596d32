"""The bodies of webhooks. Each is a snapshot: build it now and deliver it later to play a late delivery."""

from bot.demo.github.actions import WorkflowRun
from bot.demo.github.app import Installation
from bot.demo.github.payloads import Json, accounts, actions, code, identity
from bot.demo.github.repository import Repository
from bot.demo.github.world import World, installation_of

NO_COMMIT = "0" * 40


def in_repository(repo: Repository, sender: str, **fields: object) -> Json:
    return {
        **fields,
        "repository": accounts.repository(repo),
        "installation": identity("IN", installation_of(repo).id),
        "sender": accounts.user(repo.world, sender),
    }


def in_installation(world: World, installation: Installation, **fields: object) -> Json:
    return {
        **fields,
        "installation": accounts.installation(world, installation),
        "sender": accounts.user(world, "maintainer"),
    }


def workflow_run(run: WorkflowRun, action: str | None = None) -> Json:
    """By default, the action that the run's status calls for. An earlier one shows the run as it was then."""
    action = action or (run.status if run.status in ("in_progress", "completed") else "requested")
    shown = actions.workflow_run(run)
    if action != "completed":
        shown |= {"status": "queued" if action == "requested" else action, "conclusion": None}
    workflow = actions.workflow(run.repo, run.workflow)
    return in_repository(
        run.repo, run.triggering_actor or run.actor, action=action, workflow=workflow, workflow_run=shown
    )


def push(repo: Repository, branch: str, before: str, sender: str) -> Json:
    def pushed(sha: str) -> Json:
        return code.simple_commit(repo, sha) | {"distinct": True, "url": f"{accounts.html_url(repo)}/commit/{sha}"}

    after = repo.branches[branch]
    return in_repository(
        repo,
        sender,
        ref=f"refs/heads/{branch}",
        base_ref=None,
        before=before,
        after=after,
        created=before == NO_COMMIT,
        deleted=False,
        forced=before != NO_COMMIT and before not in repo.commits.ancestry(after),
        commits=[pushed(sha) for sha in repo.commits.between(before, after)],
        head_commit=pushed(after),
        compare=f"{accounts.html_url(repo)}/compare/{before}...{after}",
        pusher={"name": sender},
    )


def reach_changed(repo: Repository, installation: Installation, action: str) -> Json:
    change: Json = {"repositories_added": [], "repositories_removed": []}
    change[f"repositories_{action}"] = [accounts.repository_entry(repo)]
    return in_installation(
        repo.world, installation, action=action, repository_selection="selected", requester=None, **change
    )
