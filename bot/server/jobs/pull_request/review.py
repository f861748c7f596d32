"""Reports on a pull request, or on an entry of a merge queue: one comment and one check.

A review is gathered, decided on, and written. This module does the writing.
"""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

from bot.github import GitHubError, NotFound, Pull
from bot.server.jobs import checks
from bot.server.jobs.pull_request import gather, head_runs, remeasure
from bot.server.jobs.pull_request.gather import CurrentReview
from bot.server.jobs.pull_request.head_runs import AnnouncedRun
from bot.server.jobs.pull_request.plan import APPROVE, Plan, decide
from bot.server.jobs.work import Work
from bot.server.results.conclude import Report
from bot.server.store.records import Review, number_of
from bot.server.store.reports import StoredReport

MARKER = "<!-- benchwarden -->"


async def report(work: Work, key: str, announced: AnnouncedRun | None = None) -> None:
    async with work.store.lock(key):
        await _report(work, key, announced)


async def stop_waiting(work: Work, key: str, commit: str) -> None:
    """Runs at a check's deadline, so that the check ends even if its workflows never do."""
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
    head = gather.head_of(review, pull)
    closed = pull is not None and pull.state != "open"
    if review.head and (closed or review.head != head):
        await checks.release(work, review.head, review.key)
    if review.head and review.head != head:
        await work.store.retire_checks(review.head)
    if closed and review.findings:  # they take most of the space, and a closed pull request can't accept them
        review.findings = []
        await work.store.save_review(review)
    if review.head and not closed:
        await work.store.reports.note_head(review.key, head)
    if closed or (announced and pull and not head_runs.belongs_to(announced.run, pull)):
        return None
    current = await gather.current(work, review, pull, announced)
    if not current.review.batches:
        if current.approval_notice:
            await checks.keep_pending(work, head, review.key, APPROVE, current.approval_notice)
        return None
    await work.store.save_review(current.review)
    if review.head != head:
        await work.store.drop_results(head_runs.own_results(review))
    return current


async def publish(work: Work, current: CurrentReview) -> None:
    given = await gather.linked_input_of(work, current)
    plan = await decide(work, current, given)
    if plan.reruns:
        notes = await remeasure.measure_again(work, current.review, plan.reruns) or gather.rerun_notes(current.review)
        plan = await decide(work, current, given.with_notes(*notes))
    await _write(work, current, plan)


async def _write(work: Work, current: CurrentReview, plan: Plan) -> None:
    review = current.review
    review.findings = plan.report.findings
    if current.approval_notice:
        review.deadline = None
    elif plan.waiting and review.deadline is None:
        review.deadline = datetime.now(UTC) + timedelta(seconds=(await work.config()).wait)
        await work.enqueue("stop_waiting", at=review.deadline, key=review.key, commit=current.head)
    await work.store.save_review(review)
    await work.store.save_verdicts(review.key, plan.report.verdicts)
    await save_report(work, current, plan.report, datetime.now(UTC))  # before anything links to its page
    try:
        if current.pull and plan.comments:
            plan.check.summary += await _publish_comment(work, review, current.pull.number, plan)
    except GitHubError:
        await _write_check(work, current, plan)  # the verdict is known anyway
        raise
    await _write_check(work, current, plan)


async def save_report(work: Work, current: CurrentReview, report: Report, time: datetime) -> None:
    about = current.pull.model_dump(include={"number", "title", "author"}) if current.pull else {}
    stored = StoredReport(
        key=current.review.key,
        head=current.head,
        state=report.decision.state,
        headline=report.title,
        time=time,
        digest=sha256(report.comparison).hexdigest()[:12],
        **about,
    )
    await work.store.reports.save(stored, report.comparison)


async def _write_check(work: Work, current: CurrentReview, plan: Plan) -> None:
    if current.approval_notice and plan.waiting:
        await checks.keep_pending(work, current.head, current.review.key, plan.waiting, plan.check.summary)
    else:
        await checks.publish(work, current.head, current.review.key, plan.check, waiting=plan.waiting)


def comment_body(plan: Plan) -> str:
    return f"{MARKER}\n{plan.report.summary}"


async def _publish_comment(work: Work, review: Review, number: int, plan: Plan) -> str:
    """Returns a footnote for the check if GitHub refused, as it does on a locked pull request."""
    try:
        await _write_comment(work, review, number, comment_body(plan), create=plan.creates_comment)
    except GitHubError as error:
        if error.status != 403:
            raise
        return "\nGitHub refused the comment: the conversation is locked, or the App may not write to pull requests.\n"
    await work.store.save_review(review)
    return ""


async def _write_comment(work: Work, review: Review, number: int, body: str, *, create: bool) -> None:
    if review.comment:
        try:
            await work.github.edit_comment(review.comment, body)
            return
        except NotFound:
            review.comment = None
    # An earlier try may have posted the comment, and the reply may have been lost.
    own = await work.github.own_comments(number, MARKER)
    review.comment = await work.github.keep_one_comment(number, own, body, create=create)
