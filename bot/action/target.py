"""What a report is about. It comes from the event and from GitHub, and never from an artifact."""

from dataclasses import dataclass, replace
from datetime import datetime

from bot.action import runner
from bot.action.job import WorkflowJob
from bot.github import GitHubError, Pull, QueueEntry, RateLimited, RepositoryAPI, WorkflowRun
from bot.model import InputError


@dataclass(frozen=True)
class Target:
    workflow: str
    run: int  # the workflow run that measured
    attempt: int
    head: str
    base_branch: str
    pull: int | None = None  # the pull request that gets the comment
    labels: frozenset[str] = frozenset()
    from_fork: bool = False
    outdated: bool = False  # the pull request has a newer head
    origin: int | None = None  # the pull request that a commit in the queue or on a branch came from
    old_labels: frozenset[str] = frozenset()  # the labels that may have been added before this push
    started: datetime | None = None  # when the event happened

    def has_label(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.labels)

    def had_label(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.old_labels)


def of_own_run(job: WorkflowJob) -> Target:
    event = job.event
    target = Target(job.workflow, job.run, job.attempt, job.commit, job.branch)
    if entry := QueueEntry.of((event.get("merge_group.head_ref") or "").removeprefix("refs/heads/")):
        return replace(target, base_branch=entry.target, origin=entry.number)
    if not event.get("pull_request"):
        return target
    labels = frozenset(label["name"] for label in event.get("pull_request.labels") or ())
    action, updated = event.get("action") or "opened", event.get("pull_request.updated_at")
    return replace(
        target,
        head=event.get("pull_request.head.sha") or job.commit,
        base_branch=event.get("pull_request.base.ref") or job.default_branch,
        pull=event.get("pull_request.number") or event.get("number"),
        labels=labels,
        old_labels=frozenset() if action == "opened" else labels - {event.get("label.name")},
        started=datetime.fromisoformat(updated) if updated else None,
        from_fork=event.get("pull_request.head.repo.id") != event.get("pull_request.base.repo.id"),
    )


async def refreshed(target: Target, github: RepositoryAPI) -> Target:
    """With the pull request as it is now: a re-run gets the event of the first attempt.

    A commit in the queue or on a branch takes the labels of the pull request that it came from.
    """
    number = target.pull or target.origin
    try:
        pull = await (github.pull(number) if number else github.merged_pull(target.head))
    except (GitHubError, RateLimited) as error:
        runner.annotate("warning", f"The pull request's labels could not be read: {error}")
        return target
    if pull is None:
        return target
    outdated = bool(target.pull) and pull.head_sha != target.head
    return replace(target, origin=pull.number, labels=_labels(pull), outdated=outdated)


async def of_other_run(job: WorkflowJob, github: RepositoryAPI, run: WorkflowRun) -> Target | None:
    """The open pull request whose head the run measured. For a fork's run, GitHub names none."""
    if run.event != "pull_request" or not (run.source_name and run.head_branch):
        return None
    try:
        pulls = await github.open_pulls(run.source_name.partition("/")[0], run.head_branch)
    except (GitHubError, RateLimited) as error:
        raise InputError(f"The pull request could not be found: {error}. Check `pull-requests: write`.") from None
    own = [pull for pull in pulls if (pull.head_sha, pull.source) == (run.head_sha, run.source)]
    pull = min(own, key=lambda each: (each.base_branch != job.default_branch, each.number), default=None)
    if pull is None:
        return None
    from_fork = run.source != job.event.get("repository.id")
    target = Target(
        run.workflow, run.id, run.run_attempt, run.head_sha, pull.base_branch, pull.number, _labels(pull), from_fork
    )
    # Only that run could tell from its event whether the label is new. If that run failed, the label was not new.
    return target if run.conclusion == "success" else replace(target, old_labels=target.labels)


def _labels(pull: Pull) -> frozenset[str]:
    return frozenset(label.name for label in pull.labels)
