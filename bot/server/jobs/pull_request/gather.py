"""A review's first step: collects what its report needs. It writes nothing to GitHub, and stores no review."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot.github import GitHubError, Pull, QueueEntry, WorkflowRun
from bot.model.diff import PullChanges
from bot.report.context import CommandOffer, Context
from bot.report.markdown.markup import prose
from bot.report.words import figures
from bot.server.jobs import ancestry
from bot.server.jobs.pull_request import baseline, head_runs, remeasure
from bot.server.jobs.pull_request.head_runs import AnnouncedRun
from bot.server.jobs.work import Work
from bot.server.results.acceptances import together
from bot.server.results.conclude import ReportInput
from bot.server.results.missing import problems_and_notes
from bot.server.store.records import Acceptance, Batch, Review, pull_key


@dataclass
class CurrentReview:
    """A review that is up to date with GitHub. With no batches, there is nothing to report on."""

    review: Review
    head: str
    pull: Pull | None
    unfinished: list[WorkflowRun]

    @property
    def approval_notice(self) -> str:
        return " ".join(dict.fromkeys(prose(_why_missing(run)) for run in self.unfinished if run.awaits_approval))


def head_of(review: Review, pull: Pull | None) -> str:
    return pull.head_sha if pull else review.key.partition("/")[2]


async def current(
    work: Work, stored: Review, pull: Pull | None, announced: AnnouncedRun | None = None
) -> CurrentReview:
    head = head_of(stored, pull)
    runs = await head_runs.runs_of(work, head, pull, announced)
    batches = await head_runs.collect_head(work, stored, head, runs, announced)
    unfinished = await head_runs.unfinished(work, batches.values(), runs)
    measured = [run for run in runs if run.id in batches]
    review = stored if stored.head == head else head_runs.for_new_head(stored, head, measured)
    return CurrentReview(review.model_copy(update={"batches": batches}), head, pull, unfinished)


async def input_of(work: Work, current: CurrentReview) -> ReportInput:
    review, pull = current.review, current.pull
    batches = head_runs.counted(review)
    if pull:
        branch, acceptances = pull.base_branch, review.acceptances
    else:
        entry = QueueEntry.of(batches[0].branch)
        branch = entry.target if entry else work.repository.default_branch
        acceptances = await _queue_acceptances(work, current.head, batches[0].branch)
    gathered = await baseline.gather(work, review, batches, pull, branch)

    problems, notes = gathered.problems, gathered.notes
    for batch in batches:
        if all(run.workflow != batch.workflow for run in current.unfinished):
            its_problems, its_notes = problems_and_notes(batch)
            problems += its_problems
            notes += its_notes
            if not (batch.uploads or its_problems or its_notes):
                notes.append(f"The workflow `{batch.workflow}` uploaded no results for this commit.")
    problems += sorted(set(map(_why_missing, current.unfinished)))

    policy = (await work.config()).policy
    if options := review.options:
        asked = [f"the base is `{options.base}`"] if options.base else []
        if options.min_change is not None:
            policy = replace(policy, min_change=options.min_change)
            asked.append(f"the minimum change is {figures.percent(options.min_change)}")
        if options.base and any(upload.both_sides for batch in batches for upload in batch.results):
            notes.append("Results that hold both sides keep their own base.")
        notes.append(f"Until the next push, {' and '.join(asked)}, as `{options.user}` asked.")
    notes = [*work.config_mistakes, *notes, *rerun_notes(review)]
    offer = CommandOffer(await _author_can_write(work, pull)) if pull else None
    source_url = f"{work.repository.html_url}/blob/{current.head}" if work.repository.html_url else None
    context = Context(current.head, (), tuple(problems), tuple(notes), offer=offer, source_url=source_url)
    failed = [upload for batch in batches if batch.conclusion in ("failure", "timed_out") for upload in batch.results]
    plain = {upload.suite for upload in failed if not upload.both_sides}
    changes = await _changes_of(work, pull, batches)
    return ReportInput(gathered.sides, policy, acceptances, context, changes, failed_suites=plain)


async def _author_can_write(work: Work, pull: Pull) -> bool:
    """This only affects the comment's wording, so for a fork GitHub is asked only about known members."""
    if pull.source != work.repository.id and pull.author_association not in ("OWNER", "MEMBER", "COLLABORATOR"):
        return False
    return bool(pull.author and await work.github.can_write(pull.author))


async def linked_input_of(work: Work, current: CurrentReview) -> ReportInput:
    """The same, with the link to the report's page."""
    given = await input_of(work, current)
    return replace(given, context=replace(given.context, page_url=await work.url_of(current.review.key)))


def rerun_notes(review: Review) -> list[str]:
    late = review.deadline is not None and review.deadline <= datetime.now(UTC)
    state = "has not finished, so this rests on the earlier measurement" if late else "is under way"
    return [f"The re-run of `{name}` {state}. Its results will be added." for name in remeasure.awaited(review)]


def _why_missing(run: WorkflowRun) -> str:
    if run.awaits_approval:
        return (
            f"The workflow `{run.workflow}` has not run yet: someone with write access must approve it, on this pull "
            "request's page or under Actions. The check ends when that run has finished."
        )
    return f"The workflow `{run.workflow}` has not finished, so its results are missing."


async def _queue_acceptances(work: Work, head: str, branch: str) -> list[Acceptance]:
    """The acceptances of the entry's pull request, and of those ahead of it that no baseline includes yet."""
    known = (await work.store.branch()).line
    ancestors = await ancestry.ancestors(work.github, head, known, pages=1)
    stored = await work.store.batches(ancestors)
    measured = [sha for sha, batches in stored.items() if sha != head and any(batch.results for batch in batches)]
    ahead = set(ancestors[ancestors.index(measured[-1]) + 1 :] if measured else ancestors)
    entries = [run.head_branch or "" for run in await work.github.runs(event="merge_group") if run.head_sha in ahead]
    numbers = {entry.number for entry in map(QueueEntry.of, [branch, *entries]) if entry}
    return together([(await work.store.review(pull_key(number))).acceptances for number in sorted(numbers)])


async def _changes_of(work: Work, pull: Pull | None, batches: Sequence[Batch]) -> PullChanges | None:
    """The pull request's diff. Without it, the profiles keep the changed lines that their job marked."""
    profiled = [upload for batch in batches for upload in batch.results if upload.profiled]
    if not pull or not profiled:
        return None
    try:
        return PullChanges(*await work.github.patches(pull.number, pull.head_sha, profiled[-1].commit))
    except GitHubError:  # GitHub refuses a diff that is too large, and the verdict doesn't need it
        return None
