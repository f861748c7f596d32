"""Reports on a pull request, or on an entry of a merge queue: one comment and one check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from bot.github import GitHubError, Pull, WorkflowRun
from bot.jobs import checks
from bot.jobs.pull_request import baseline, causes, comment, conclude, head_runs, merge_queue, remeasure
from bot.jobs.pull_request.conclude import Report, ReportInput
from bot.jobs.pull_request.head_runs import AnnouncedRun
from bot.jobs.results.collect import troubles
from bot.jobs.runtime.work import Work
from bot.report import figures
from bot.report.context import CommandOffer, Context
from bot.report.markup import prose
from bot.store.records import Outcome, Review
from bot.store.reports import StoredReport

APPROVE = "Waiting for a maintainer to approve the workflow"


def pull_key(number: int) -> str:
    return f"pull/{number}"


def queue_key(commit: str) -> str:
    return f"queue/{commit}"


def number_of(key: str) -> int | None:
    kind, _, number = key.partition("/")
    return int(number) if kind == "pull" else None


@dataclass
class CurrentReview:
    """A review that is up to date with GitHub."""

    review: Review
    head: str
    pull: Pull | None
    unfinished: list[WorkflowRun]


async def report(work: Work, key: str, announced: AnnouncedRun | None = None) -> None:
    async with work.store.lock(key):
        await _report(work, key, announced)


async def stop_waiting(work: Work, key: str, commit: str) -> None:
    """Runs at a check's deadline, so that none is left running whatever became of its workflows."""
    async with work.store.lock(key):
        check = (await work.store.checks(commit)).get(key)
        if check and check.held:
            await _report(work, key, None)
            await checks.release(work, commit, key)


async def _report(work: Work, key: str, announced: AnnouncedRun | None) -> None:
    number = number_of(key)
    pull = await work.github.pull(number) if number else None
    if current := await catch_up(work, await work.store.review(key), pull, announced):
        await publish(work, current)


async def catch_up(
    work: Work, review: Review, pull: Pull | None, announced: AnnouncedRun | None = None
) -> CurrentReview | None:
    """Collect the results of the current head. None if there is nothing to say about it."""
    head = pull.head_sha if pull else review.key.partition("/")[2]
    closed = pull is not None and pull.state != "open"
    if review.head and (closed or review.head != head):
        await checks.release(work, review.head, review.key)
    if review.head and review.head != head:
        await work.store.retire_checks(review.head)
    if closed and review.findings:  # most of the record, and nothing can be accepted until it is reopened
        review.findings = []
        await work.store.save_review(review)
    if review.head and not closed:
        await work.store.reports.note_head(review.key, head)
    if closed or (announced and pull and not head_runs.belongs_to(announced.run, pull)):
        return None
    runs = await head_runs.runs_of(work, head, pull, announced)
    batches = await head_runs.collect_head(work, review, head, runs, announced)
    unfinished = await head_runs.unfinished(work, batches.values(), runs)
    if not batches:
        if notice := _approval_notice(unfinished):
            await checks.keep_pending(work, head, review.key, APPROVE, notice)
        return None
    if review.head != head:
        review = await head_runs.start_head(work, review, head, [run for run in runs if run.id in batches])
    review.batches = batches
    await work.store.save_review(review)
    return CurrentReview(review, head, pull, unfinished)


async def publish(work: Work, current: CurrentReview) -> None:
    review, pull, config = current.review, current.pull, await work.config()
    given = await input_of(work, current)
    given = replace(given, context=replace(given.context, page_url=await work.url_of(review.key)))
    report = await work.compute(conclude.judge, given)

    if config.confirm and (batches := remeasure.unconfirmed(review, head_runs.counted(review), report.worse_suites)):
        notes = await remeasure.measure_again(work, review, batches) or _rerun_notes(review)
        given = replace(given, context=replace(given.context, notes=(*given.context.notes, *notes)))
        report = await work.compute(conclude.judge, given)

    review.findings = report.findings
    waiting = await _waiting_title(work, current, report)
    await work.store.save_review(review)
    await work.store.save_verdicts(review.key, report.verdicts)
    await _save_report(work, current, report)  # before anything links to its page
    outcome = await _outcome(work, current, report, given.context.page_url)
    try:
        outcome.summary += await comment.publish(work, review, pull.number, report) if pull else ""
    except GitHubError:
        await _publish_check(work, current, outcome, waiting)  # the verdict is known anyway
        raise
    await _publish_check(work, current, outcome, waiting)


async def _save_report(work: Work, current: CurrentReview, report: Report) -> None:
    about = current.pull.model_dump(include={"number", "title", "author"}) if current.pull else {}
    stored = StoredReport(
        key=current.review.key,
        head=current.head,
        state=report.decision.state,
        headline=report.title,
        time=datetime.now(UTC),
        digest=sha256(report.comparison).hexdigest()[:12],
        **about,
    )
    await work.store.reports.save(stored, report.comparison)


async def _publish_check(work: Work, current: CurrentReview, outcome: Outcome, waiting: str | None) -> None:
    if outcome.conclusion != "failure" and _approval_notice(current.unfinished):
        await checks.keep_pending(work, current.head, current.review.key, APPROVE, outcome.summary)
    else:
        await checks.publish(work, current.head, current.review.key, outcome, waiting=waiting)


def _approval_notice(unfinished: Sequence[WorkflowRun]) -> str:
    return " ".join(dict.fromkeys(prose(_why_missing(run)) for run in unfinished if run.awaits_approval))


def _why_missing(run: WorkflowRun) -> str:
    if run.awaits_approval:
        return (
            f"The workflow `{run.workflow}` has not run yet: someone with write access must approve it, on this pull "
            "request's page or under Actions. The check ends when that run has finished."
        )
    return f"The workflow `{run.workflow}` has not finished, so its results are missing."


async def input_of(work: Work, current: CurrentReview) -> ReportInput:
    review, pull = current.review, current.pull
    batches = head_runs.counted(review)
    if pull:
        branch, acceptances = pull.base_branch, review.acceptances
    else:
        branch = merge_queue.target_of(batches[0].branch) or work.repository.default_branch
        acceptances = await merge_queue.acceptances_of(work, current.head, batches[0].branch)
    gathered = await baseline.gather(work, review, batches, pull, branch)

    problems, notes = gathered.problems, gathered.notes
    for batch in batches:
        if all(run.workflow != batch.workflow for run in current.unfinished):
            its_problems, its_notes = troubles(batch)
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
    notes = [*work.config_mistakes, *notes, *_rerun_notes(review)]
    offer = CommandOffer(await _author_can_write(work, pull)) if pull else None
    source_url = f"{work.repository.html_url}/blob/{current.head}" if work.repository.html_url else None
    context = Context(current.head, (), tuple(problems), tuple(notes), offer=offer, source_url=source_url)
    failed = [upload for batch in batches if batch.conclusion in ("failure", "timed_out") for upload in batch.results]
    plain = {upload.suite for upload in failed if not upload.both_sides}
    changes = await causes.changes_of(work, pull, batches)
    return ReportInput(gathered.sides, policy, acceptances, context, changes, failed_suites=plain)


async def _author_can_write(work: Work, pull: Pull) -> bool:
    """This only chooses the comment's wording, so it saves the request where a fork's author seems an outsider."""
    if pull.source != work.repository.id and pull.author_association not in ("OWNER", "MEMBER", "COLLABORATOR"):
        return False
    return bool(pull.author and await work.github.can_write(pull.author))


def _rerun_notes(review: Review) -> list[str]:
    late = review.deadline is not None and review.deadline <= datetime.now(UTC)
    state = "has not finished, so this rests on the earlier measurement" if late else "is under way"
    return [f"The re-run of `{name}` {state}. Its results will be added." for name in remeasure.awaited(review)]


async def _waiting_title(work: Work, current: CurrentReview, report: Report) -> str | None:
    """Why the check should not end yet, if it shouldn't."""
    review, now = current.review, datetime.now(UTC)
    if _approval_notice(current.unfinished):
        review.deadline = None  # `wait` limits how long a run may take, not how long a maintainer may
        return None
    if remeasure.awaited(review):
        title = "Measuring again, to be sure"
    elif current.unfinished and report.decision.state != "regressed":
        title = "Waiting for the other benchmark workflows"
    else:
        return None
    if review.deadline is None:
        review.deadline = now + timedelta(seconds=(await work.config()).wait)
        await work.enqueue("stop_waiting", at=review.deadline, key=review.key, commit=current.head)
    return title if now < review.deadline else None


async def _outcome(work: Work, current: CurrentReview, report: Report, url: str | None) -> Outcome:
    buttons = ["rerun", "confirm", *(["accept"] if report.worse_suites else [])]
    return Outcome(
        conclusion=report.decision.conclusion,
        title=report.title + ("; the config has a mistake" if work.config_mistakes else ""),
        summary=report.summary,
        url=url,
        buttons=buttons if current.pull else [],
        annotations=[*map(causes.for_check, report.annotations)],
    )
