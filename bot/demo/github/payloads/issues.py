"""Issues, pull requests and comments."""

import zlib
from typing import Literal, get_args

from bot.demo.github.git import BareRepository
from bot.demo.github.issues import Comment, Issue, Labelling, Pull
from bot.demo.github.payloads import Json, identity, links
from bot.demo.github.payloads.accounts import api_url, app, html_url, repository, user
from bot.demo.github.repository import Repository
from bot.demo.github.site import iso

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]
_PULL_LINKS = "comments commits html issue review_comment review_comments self statuses"


def _page(thread: Issue) -> str:
    return f"{html_url(thread.repo)}/{'pull' if isinstance(thread, Pull) else 'issues'}/{thread.number}"


def _post(repo: BareRepository, written: Issue | Comment) -> Json:
    return {
        "user": user(repo.site, written.author),
        # GitHub says this of an organisation's private members too, so it doesn't show who has access.
        "author_association": "CONTRIBUTOR",
        "body": written.body,
        "created_at": iso(written.created_at),
        "updated_at": iso(written.updated_at),
    }


def _reactions(url: str, given: list[str]) -> Json:
    counts = {kind: given.count(kind) for kind in get_args(Reaction)}
    return {**counts, "total_count": len(given), "url": f"{url}/reactions"}


def _label(repo: BareRepository, name: str) -> Json:
    style = {"name": name, "color": "ededed", "default": False, "description": None, "archived_by": None}
    return {**identity("LA", zlib.crc32(name.encode())), **style, "url": f"{api_url(repo)}/labels/{name}"}


def _thread(thread: Issue) -> Json:
    return {
        **_post(thread.repo, thread),
        **dict.fromkeys(["active_lock_reason", "assignee", "milestone"]),
        "number": thread.number,
        "title": thread.title,
        "state": thread.state,
        "labels": [_label(thread.repo, name) for name in thread.labels],
        "assignees": [user(thread.repo.site, login) for login in thread.assignees],
        "locked": False,
        "html_url": _page(thread),
        "closed_at": iso(thread.closed_at),
    }


def issue(thread: Issue) -> Json:
    site = thread.repo.site
    url = f"{api_url(thread.repo)}/issues/{thread.number}"
    payload = {
        **identity("I", thread.id),
        **_thread(thread),
        **links(url, "comments events labels"),
        "url": url,
        "repository_url": api_url(thread.repo),
        "comments": len(thread.comments),
        "reactions": _reactions(url, []),
        "state_reason": thread.state_reason,
        "closed_by": user(site, thread.closed_by) if thread.closed_by else None,
        "performed_via_github_app": app(site, thread.app_id) if thread.app_id else None,
    }
    if isinstance(thread, Pull):
        payload["pull_request"] = {**links(_page(thread), "diff patch"), "url": _url(thread), "html_url": _page(thread)}
    return payload


def comment(said: Comment) -> Json:
    repo = said.issue.repo
    url = f"{api_url(repo)}/issues/comments/{said.id}"
    return {
        **identity("IC", said.id),
        **_post(repo, said),
        "url": url,
        "html_url": f"{_page(said.issue)}#issuecomment-{said.id}",
        "issue_url": f"{api_url(repo)}/issues/{said.issue.number}",
        "reactions": _reactions(url, said.reactions),
        "performed_via_github_app": app(repo.site, said.app_id) if said.app_id else None,
    }


def labelling(event: Labelling) -> Json:
    repo = event.issue.repo
    return {
        **identity("LE", event.id),
        **dict.fromkeys(["commit_id", "commit_url", "performed_via_github_app"]),
        "url": f"{api_url(repo)}/issues/events/{event.id}",
        "event": "labeled",
        "actor": user(repo.site, "maintainer"),
        "label": {"name": event.label, "color": "ededed"},
        "created_at": iso(event.created_at),
    }


def _url(pull: Pull) -> str:
    return f"{api_url(pull.repo)}/pulls/{pull.number}"


def _side(repo: BareRepository, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user(repo.site, repo.owner),
        "repo": None if repo.deleted else repository(repo),
    }


def listed_pull(pull: Pull) -> Json:
    return {
        **identity("PR", pull.id),
        **_thread(pull),
        **links(_url(pull), "comments commits diff issue patch review_comment review_comments statuses"),
        "_links": {name: {"href": f"{_url(pull)}/{name}"} for name in _PULL_LINKS.split()},
        "url": _url(pull),
        "head": _side(pull.head_repo, pull.branch, pull.head_sha),
        "base": _side(pull.repo, pull.base, pull.base_sha),
        "merge_commit_sha": pull.merge_sha if pull.state == "open" else pull.merged_sha,
        "merged_at": iso(pull.closed_at) if pull.merged_sha else None,
        "auto_merge": None,
        "draft": False,
        "requested_reviewers": [],
        "requested_teams": [],
    }


def full_pull(pull: Pull) -> Json:
    return {
        **listed_pull(pull),
        **dict.fromkeys(["additions", "deletions", "changed_files", "review_comments"], 0),
        "comments": len(pull.comments),
        "commits": len(pull.repo.commits.between(pull.base_sha, pull.head_sha)),
        "maintainer_can_modify": False,
        "mergeable": True if pull.state == "open" else None,
        "mergeable_state": "clean" if pull.state == "open" else "unknown",
        "merged": pull.merged_sha is not None,
        "merged_by": user(pull.repo.site, pull.closed_by) if pull.merged_sha and pull.closed_by else None,
    }


def related_pulls(repo: Repository, sha: str, branch: str | None = None) -> list[Json]:
    """The `pull_requests` of a run or check: open ones that match, as they stand now, and never a fork's."""
    home = {"id": repo.id, "name": repo.name, "url": api_url(repo)}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": _url(pull),
            "head": {"ref": pull.branch, "sha": pull.head_sha, "repo": home},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": home},
        }
        for pull in repo.pulls
        if pull.state == "open" and pull.head_repo is repo and (pull.head_sha == sha or pull.branch == branch)
    ]
