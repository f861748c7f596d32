"""Brings a review's stored results up to date with the workflow runs of its head."""

from collections.abc import Mapping, Sequence

from bot.github import Artifact, Pull, WorkflowRun
from bot.jobs.collecting import BRANCH_EVENTS, collect, is_benchmark_workflow, is_current, wanted_artifacts
from bot.jobs.work import Work
from bot.store.records import Batch, Review

PULL_EVENTS = ("pull_request", "pull_request_target", "pull_request_review")


def belongs_to(run: WorkflowRun, pull: Pull) -> bool:
    same_head = (run.head_sha, run.source, run.head_branch) == (pull.head_sha, pull.source, pull.head_branch)
    return same_head and run.event in (*PULL_EVENTS, *BRANCH_EVENTS)


async def runs_of(work: Work, head: str, pull: Pull | None, announced: WorkflowRun | None) -> list[WorkflowRun]:
    """The latest that is known of each of head's runs. GitHub's list can lag behind a webhook, or be ahead of it."""
    runs = [*await work.github.runs(head_sha=head, pages=3), *([announced] if announced else [])]
    latest = {run.id: run for run in sorted(runs, key=lambda run: (run.run_attempt, run.finished))}
    return [run for run in latest.values() if (belongs_to(run, pull) if pull else run.event == "merge_group")]


async def collect_head(
    work: Work,
    review: Review,
    head: str,
    runs: Sequence[WorkflowRun],
    listed: Mapping[int, Sequence[Artifact]],
    *,
    afresh: bool,
) -> dict[int, Batch]:
    """The batches of head's benchmark runs. `listed` has artifacts that we asked for already, by run."""
    batches = dict(review.batches) if review.head == head else {}
    for run in runs:
        earlier = batches.get(run.id) or await work.store.batch(head, run.id)
        if not run.finished:
            continue
        if earlier and await is_current(work, earlier, run) and not (afresh or run.id in listed):
            batches[run.id] = earlier
            continue
        expected = earlier is not None or await is_benchmark_workflow(work, run)
        if expected or afresh or run.id in listed:
            artifacts = listed[run.id] if run.id in listed else await wanted_artifacts(work, run)
            if expected or artifacts:
                batches[run.id] = await collect(work, run, artifacts, earlier, confirming=run.id in review.reruns)
                if run.source == work.repository.id:
                    await work.store.add_suites([upload.suite for upload in batches[run.id].results])
    return batches


async def move_on(work: Work, review: Review, head: str) -> Review:
    """The review for a new head. Only the comment and the acceptances carry over."""
    fresh = Review(key=review.key, comment=review.comment, consents=review.consents, head=head)
    await work.store.save_review(fresh)
    await work.store.drop_results(batch for batch in review.batches.values() if batch.event not in BRANCH_EVENTS)
    return fresh


def counted(review: Review) -> list[Batch]:
    """One run of each workflow. A push, a label or reopening can start others for the same commit."""

    def rank(batch: Batch) -> tuple[bool, ...]:
        ran = batch.conclusion not in ("cancelled", "skipped")
        return ran and bool(batch.results), bool(batch.uploads), batch.event not in BRANCH_EVENTS

    best = {batch.workflow: batch for batch in sorted(review.batches.values(), key=lambda each: (rank(each), each.run))}
    return [best[workflow] for workflow in sorted(best)]


async def unfinished(work: Work, review: Review, runs: Sequence[WorkflowRun]) -> list[str]:
    """Benchmark workflows whose first results for this head are still to come."""
    measured = {batch.workflow for batch in review.batches.values() if batch.results}
    going = [run for run in runs if not run.finished and run.workflow not in measured]
    return sorted({run.workflow for run in going if await is_benchmark_workflow(work, run)})
