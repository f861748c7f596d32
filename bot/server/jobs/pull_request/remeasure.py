"""Measures a head again, on a fresh runner."""

from collections.abc import Collection, Sequence

from bot.github import GitHubError, Unavailable
from bot.server.jobs.work import Work
from bot.server.store.records import Batch, Review


def awaited(review: Review) -> list[str]:
    """The workflows whose re-run we asked for, and have not yet seen."""
    return [batch.workflow for batch in review.batches.values() if review.reruns.get(batch.run, 0) > batch.attempt]


def unconfirmed(review: Review, batches: Sequence[Batch], worse_suites: Collection[str]) -> list[Batch]:
    """The runs that automatic confirmation may repeat: once each, and none that has been measured twice."""
    chosen = []
    for batch in batches:
        suites = [upload.suite for upload in batch.results]
        once = batch.attempt == 1 or len(set(suites)) == len(suites)  # shards share their suite's name
        if batch.run not in review.reruns and once and set(suites) & set(worse_suites):
            chosen.append(batch)
    return chosen


async def measure_again(work: Work, review: Review, batches: Sequence[Batch]) -> list[str]:
    """Ask for the re-runs, and return GitHub's refusals in words."""
    await work.store.save_review(review)  # GitHub is about to drop these artifacts
    refusals = []
    for batch in batches:
        review.reruns[batch.run] = batch.attempt + 1
        try:
            # If the reply to an earlier request was lost, the next attempt has already begun.
            if (await work.github.run(batch.run)).run_attempt <= batch.attempt:
                await work.github.rerun(batch.run)
        except Unavailable:
            raise
        except GitHubError as error:
            review.reruns[batch.run] = batch.attempt
            refusals.append(
                f"GitHub would not re-run `{batch.workflow}` (status {error.status}). A run can be repeated for "
                "30 days, and the App needs write access to Actions. Push a commit to measure again."
            )
        await work.store.save_review(review)
    return refusals
