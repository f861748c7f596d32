"""The bodies of the webhooks that only tests send."""

from bot.demo.github import Check, Installation, Repository
from bot.demo.github.payloads import Json, accounts, code, identity
from bot.demo.github.payloads.events import in_installation, in_repository
from bot.demo.github.payloads.issues import related_pulls
from bot.demo.github.site import iso

CHANGES = ("added", "modified", "removed")
NO_COMMIT = "0" * 40


def push(repo: Repository, branch: str, before: str, sender: str) -> Json:
    def pushed(sha: str) -> Json:
        changes = [each for parent in repo.commits[sha].parents[:1] for each in code.changed_files(repo, parent, sha)]
        files = {kind: [each["filename"] for each in changes if each["status"] == kind] for kind in CHANGES}
        address = f"{accounts.html_url(repo)}/commit/{sha}"
        return code.simple_commit(repo, sha) | files | {"distinct": True, "url": address}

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


def repositories_changed(repo: Repository, installation: Installation, action: str) -> Json:
    change: Json = {"repositories_added": [], "repositories_removed": []}
    change[f"repositories_{action}"] = [accounts.repository_entry(repo)]
    return in_installation(
        repo.site, installation, action=action, repository_selection="selected", requester=None, **change
    )


def check_suite(repo: Repository, check: Check) -> Json:
    suite_id = repo.check_suites[check.sha]
    url = f"{accounts.api_url(repo)}/check-suites/{suite_id}"
    return {
        **identity("CS", suite_id),
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "head_sha": check.sha,
        "head_branch": next((branch for branch, tip in repo.branches.items() if tip == check.sha), None),
        "head_commit": code.simple_commit(repo, check.sha),
        "before": next(iter(repo.commits[check.sha].parents), None),
        "after": check.sha,
        "status": check.status,
        "conclusion": check.conclusion,
        "latest_check_runs_count": len({other.name for other in repo.checks_on(check.sha)}),
        "pull_requests": related_pulls(repo, check.sha),
        "app": accounts.app(repo.site, check.app_id),
        "created_at": iso(check.started_at),
        "updated_at": iso(check.completed_at or check.started_at),
    }
