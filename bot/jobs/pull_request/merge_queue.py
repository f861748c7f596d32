"""What a merge queue's entry inherits from pull requests."""

from bot.github import QueueEntry
from bot.jobs import ancestry
from bot.jobs.runtime.work import Work
from bot.results.acceptances import together
from bot.store.records import Acceptance


def target_of(branch: str) -> str | None:
    entry = QueueEntry.of(branch)
    return entry.target if entry else None


async def acceptances_of(work: Work, head: str, branch: str) -> list[Acceptance]:
    """Those of the entry's pull request, and of the ones ahead of it that are not yet part of a baseline."""
    known = (await work.store.branch()).line
    ancestors = await ancestry.ancestors(work.github, head, known, pages=1)
    stored = await work.store.batches(ancestors)
    measured = [sha for sha, batches in stored.items() if sha != head and any(batch.results for batch in batches)]
    ahead = set(ancestors[ancestors.index(measured[-1]) + 1 :] if measured else ancestors)
    entries = [run.head_branch or "" for run in await work.github.runs(event="merge_group") if run.head_sha in ahead]
    numbers = {entry.number for entry in map(QueueEntry.of, [branch, *entries]) if entry}
    return together([(await work.store.review(f"pull/{number}")).acceptances for number in sorted(numbers)])
