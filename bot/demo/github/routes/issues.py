"""Issues, pull requests, comments and reactions."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar, get_args

from pydantic import Field

from bot.demo.github.calls import PAGING, Call, Fields, Refusal, Reply, Routes, Text, found, parse_time
from bot.demo.github.issues import Comment, Issue, Pull
from bot.demo.github.payloads import accounts, identity, issues
from bot.demo.github.payloads.code import changed_files
from bot.demo.github.payloads.issues import full_pull, listed_pull
from bot.demo.github.routes.code import commit_named
from bot.demo.github.site import iso, now

routes = Routes()

Thread = TypeVar("Thread", bound=Issue)
Title = Annotated[str, Field(min_length=1, max_length=256)]


class NewIssue(Fields):
    title: Title
    body: Text | None = None
    labels: list[str] = Field(default=[])
    assignees: list[str] = Field(default=[], max_length=10)


class Assignees(Fields):
    assignees: list[str]


class IssueChange(Fields):
    title: Title | None = None
    body: Text | None = None
    state: Literal["open", "closed"] | None = None
    state_reason: Literal["completed", "not_planned", "duplicate", "reopened"] | None = None


class CommentText(Fields):
    body: Text = Field(pattern=r"\S")


class NewReaction(Fields):
    content: issues.Reaction


def _newest_first(call: Call, threads: Sequence[Thread]) -> list[Thread]:
    """Those in the state that the query asks for."""
    state = call.choice("state", "open", "closed", "all")
    return [thread for thread in reversed(threads) if state in ("all", thread.state)]


@routes.add("GET {repo}/issues", "issues", query=f"{PAGING} state creator since")
def list_issues(call: Call) -> Reply:
    """Pull requests are listed too."""
    since = parse_time(call.query.get("since", "1970-01-01"))
    threads = _newest_first(call, call.repo.threads if call.repo.has_issues else call.repo.pulls)
    chosen = [thread for thread in threads if call.admits("creator", thread.author) and thread.updated_at >= since]
    return call.page(chosen, issues.issue)


@routes.add("POST {repo}/issues", "issues")
def create_issue(call: Call) -> Reply:
    _need_issues(call)
    fields = call.fields(NewIssue)
    if not set(fields.assignees) <= call.repo.roles.keys():
        raise Refusal(422, "Validation Failed")
    issue = call.repo.open_issue(fields.title, fields.body, author=call.world.app.login)
    issue.labels, issue.assignees, issue.app_id = fields.labels, fields.assignees, call.world.app.id
    return Reply(issues.issue(issue), 201)


@routes.add("POST {repo}/issues/{number}/assignees")
def add_assignees(call: Call) -> Reply:
    """Those who have no role in the repository are skipped."""
    issue = _thread(call)
    issue.assignees += [login for login in call.fields(Assignees).assignees if login in call.repo.roles]
    return Reply(issues.issue(issue), 201)


@routes.add("GET {repo}/issues/{number}")
def get_issue(call: Call) -> Reply:
    return Reply(issues.issue(_thread(call)))


@routes.add("PATCH {repo}/issues/{number}")
def update_issue(call: Call) -> Reply:
    issue, change = _thread(call), call.fields(IssueChange)
    for name, value in change.model_dump(include={"title", "body"}, exclude_unset=True).items():
        setattr(issue, name, value)
    if (issue.state, change.state) == ("open", "closed"):
        issue.close(call.world.app.login, reason=change.state_reason or "completed")
    elif (issue.state, change.state) == ("closed", "open"):
        issue.reopen()
    issue.updated_at = now()
    return Reply(issues.issue(issue))


@routes.add("GET {repo}/issues/{number}/events", query=PAGING)
def list_events(call: Call) -> Reply:
    """Lists only one kind of event: that a label was added."""
    return call.page(_thread(call).labellings, issues.labelling)


@routes.add("GET {repo}/issues/{number}/comments", query=PAGING)
def list_comments(call: Call) -> Reply:
    return call.page(_thread(call).comments, issues.comment)


@routes.add("POST {repo}/issues/{number}/comments")
def create_comment(call: Call) -> Reply:
    login, app_id = call.author
    comment = _thread(call).comment(login, call.fields(CommentText).body, app_id=app_id)
    return Reply(issues.comment(comment), 201)


@routes.add("GET {repo}/issues/comments/{id}")
def get_comment(call: Call) -> Reply:
    return Reply(issues.comment(_comment(call)))


@routes.add("PATCH {repo}/issues/comments/{id}")
def update_comment(call: Call) -> Reply:
    comment = _comment(call)
    comment.edit(call.fields(CommentText).body)
    return Reply(issues.comment(comment))


@routes.add("DELETE {repo}/issues/comments/{id}")
def delete_comment(call: Call) -> Reply:
    comment = _comment(call)
    comment.issue.comments.remove(comment)
    return Reply(None, 204)


@routes.add("POST {repo}/issues/comments/{id}/reactions")
def react(call: Call) -> Reply:
    comment, content = _comment(call), call.fields(NewReaction).content
    is_new = content not in comment.reactions
    if is_new:
        comment.reactions.append(content)
    reaction = {
        **identity("RE", comment.id * 10 + get_args(issues.Reaction).index(content)),
        "content": content,
        "user": accounts.user(call.world, call.world.app.login),
        "created_at": iso(now()),
    }
    return Reply(reaction, 201 if is_new else 200)


def _need_issues(call: Call) -> None:
    call.need("issues")
    if not call.repo.has_issues:
        raise Refusal(410, "Issues are disabled for this repo")


def _need_access(call: Call, thread: Issue) -> None:
    if isinstance(thread, Pull):
        call.need("pull_requests")
    else:
        _need_issues(call)


def _thread(call: Call) -> Issue:
    thread = found(thread for thread in call.repo.threads if thread.number == int(call.params["number"]))
    _need_access(call, thread)
    return thread


def _pull(call: Call) -> Pull:
    return found(pull for pull in call.repo.pulls if pull.number == int(call.params["number"]))


def _comment(call: Call) -> Comment:
    comment = found(comment for comment in call.repo.comments if comment.id == int(call.params["id"]))
    _need_access(call, comment.issue)
    return comment


@routes.add("GET {repo}/pulls", "pull_requests", query=f"{PAGING} state head")
def list_pulls(call: Call) -> Reply:
    pulls = _newest_first(call, call.repo.pulls)
    if ":" in call.query.get("head", ""):  # without an owner, the filter is ignored
        pulls = [pull for pull in pulls if call.admits("head", f"{pull.head_repo.owner}:{pull.branch}")]
    return call.page(pulls, listed_pull)


@routes.add("GET {repo}/pulls/{number}", "pull_requests")
def get_pull(call: Call) -> Reply:
    return Reply(full_pull(_pull(call)))


@routes.add("GET {repo}/pulls/{number}/files", "pull_requests", query=PAGING)
def list_files(call: Call) -> Reply:
    repo, pull = call.repo, _pull(call)
    fork_point = repo.commits.merge_base(repo.branches[pull.base], pull.head_sha) or pull.base_sha
    return call.page(changed_files(repo, fork_point, pull.head_sha), dict)


@routes.add("GET {repo}/commits/{ref*}/pulls", "pull_requests", query=PAGING)
def list_pulls_of_commit(call: Call) -> Reply:
    """The merged pull request that brought the commit in, or else open ones that hold it, except from forks."""
    repo, sha = call.repo, commit_named(call, call.params["ref"], 422)

    def brought_in(pull: Pull) -> bool:
        return pull.merged_sha is not None and sha in repo.commits.between(pull.base_sha, pull.merged_sha)

    def proposes(pull: Pull) -> bool:
        is_candidate = pull.state == "open" and pull.head_repo is repo
        return is_candidate and sha in repo.commits.between(repo.branches[pull.base], pull.head_sha)

    return call.page(list(filter(brought_in, repo.pulls)) or list(filter(proposes, repo.pulls)), listed_pull)
