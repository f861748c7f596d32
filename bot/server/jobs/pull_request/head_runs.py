"""Brings a review's stored results up to date with the workflow runs of its head."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.github import Artifact, Pull, WorkflowRun
from bot.server.jobs.collect import BRANCH_EVENTS, artifacts_of, collect, is_benchmark_workflow, is_current, wanted
from bot.server.jobs.work import Work
from bot.server.store.records import Batch, Review, Upload

PULL_EVENTS = ("pull_request", "pull_request_target", "pull_request_review")
PAGES = 3  # of one commit's runs


@dataclass(frozen=True)
class AnnouncedRun:
    """The run that a webhook announced, with its artifacts, which are already listed."""

    run: WorkflowRun
    artifacts: Sequence[Artifact]


def belongs_to(run: WorkflowRun, pull: Pull) -> bool:
    same_head = (run.head_sha, run.source, run.head_branch) == (pull.head_sha, pull.source, pull.head_branch)
    return same_head and run.event in (*PULL_EVENTS, *BRANCH_EVENTS)


async def runs_of(work: Work, head: str, pull: Pull | None, announced: AnnouncedRun | None) -> list[WorkflowRun]:
    """The latest known state of each of head's runs. GitHub's list can be older or newer than the webhook."""
    runs = [*await work.github.runs(head_sha=head, pages=PAGES), *([announced.run] if announced else [])]
    latest = {run.id: run for run in sorted(runs, key=lambda run: (run.run_attempt, run.finished))}
    return [run for run in latest.values() if (belongs_to(run, pull) if pull else run.event == "merge_group")]


async def collect_head(
    work: Work, review: Review, head: str, runs: Sequence[WorkflowRun], announced: AnnouncedRun | None
) -> dict[int, Batch]:
    """The batches of head's benchmark runs; none if some results have expired, both here and on GitHub."""
    batches = dict(review.batches) if review.head == head else {}
    for run in filter(lambda run: run.finished, runs):
        earlier = batches.get(run.id) or await work.store.batch(head, run.id)
        expected = bool(earlier and earlier.uploads) or await is_benchmark_workflow(work, run)
        if announced and (announced.run.id, announced.run.run_attempt) == (run.id, run.run_attempt):
            artifacts = announced.artifacts
        elif earlier and expected and await is_current(work, earlier, run):
            batches[run.id] = earlier
            continue
        elif expected or work.rereads_runs:
            artifacts = await artifacts_of(work, run)
        else:
            continue
        expired = all(each.expired for each in await wanted(work, artifacts))
        if earlier and expired and not await work.store.has_results(earlier):
            return {}  # keep the old report: expiry must not turn a failure into "no results"
        batch = await collect(work, run, artifacts, earlier, confirming=run.id in review.reruns)
        if expected or batch.uploads:
            batches[run.id] = batch
        if run.source == work.repository.id:
            await work.store.add_suites([upload.suite for upload in batch.results])
    return batches


def for_new_head(review: Review, head: str, runs: Sequence[WorkflowRun]) -> Review:
    """Only the comment and the acceptances carry over."""
    fresh = Review(
        key=review.key, comment=review.comment, acceptances=review.acceptances, revoked=review.revoked, head=head
    )
    fresh.since = min((run.updated_at for run in runs if run.finished and run.updated_at), default=None)
    return fresh


def own_results(review: Review) -> list[Upload]:
    """The review's results that are not also part of a branch's history."""
    return [upload for batch in review.batches.values() if batch.event not in BRANCH_EVENTS for upload in batch.results]


def counted(review: Review) -> list[Batch]:
    """One run of each workflow. A push, a label or reopening can start others for the same commit."""

    def rank(batch: Batch) -> tuple[bool, ...]:
        ran = batch.conclusion not in ("cancelled", "skipped")
        return ran and bool(batch.results), bool(batch.uploads), batch.event not in BRANCH_EVENTS

    ranked = sorted(review.batches.values(), key=lambda each: (rank(each), each.created, each.run))
    best = {batch.workflow: batch for batch in ranked}
    return [best[workflow] for workflow in sorted(best)]


async def unfinished(work: Work, batches: Iterable[Batch], runs: Sequence[WorkflowRun]) -> list[WorkflowRun]:
    """The runs of benchmark workflows whose first results for this head are still to come."""
    measured = {batch.workflow for batch in batches if batch.results}
    going = [run for run in runs if not run.finished and run.workflow not in measured]
    return [run for run in going if await is_benchmark_workflow(work, run)]
