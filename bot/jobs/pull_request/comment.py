"""Keeps the one comment that holds a pull request's report."""

from bot.github import GitHubError, NotFound
from bot.jobs.pull_request.plan import Plan
from bot.jobs.runtime.work import Work
from bot.store.records import Review

MARKER = "<!-- benchwarden -->"


def body_of(plan: Plan) -> str:
    return f"{MARKER}\n{plan.report.summary}"


async def publish(work: Work, review: Review, number: int, plan: Plan) -> str:
    """Returns a footnote for the check if GitHub refused, as it does on a locked pull request."""
    try:
        await _write(work, review, number, body_of(plan), create=plan.creates_comment)
    except GitHubError as error:
        if error.status != 403:
            raise
        return "\nGitHub refused the comment: the conversation is locked, or the App may not write to pull requests.\n"
    await work.store.save_review(review)
    return ""


async def _write(work: Work, review: Review, number: int, body: str, *, create: bool) -> None:
    if review.comment:
        try:
            await work.github.edit_comment(review.comment, body)
            return
        except NotFound:
            review.comment = None
    # An earlier try may have posted the comment, and the reply may have been lost.
    own = await work.github.own_comments(number, MARKER)
    review.comment = await work.github.keep_one_comment(number, own, body, create=create)
